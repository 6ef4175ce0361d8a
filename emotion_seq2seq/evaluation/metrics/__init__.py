"""`evaluate` copies each of these files elsewhere to load it, so none imports another or this package."""
