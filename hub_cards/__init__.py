"""Hub cards from plain data, and uploads. It knows no model class, and imports neither of the other packages."""

from .cards import Card, Result, Table, checked_space_id, write_card, write_space_card
from .credits import Credit, credits_for, required_licence
from .licences import Licence, checked_licence
from .upload import Destination

__all__ = [
    "Card",
    "Credit",
    "Destination",
    "Licence",
    "Result",
    "Table",
    "checked_licence",
    "checked_space_id",
    "credits_for",
    "required_licence",
    "write_card",
    "write_space_card",
]
