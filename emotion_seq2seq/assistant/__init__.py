"""Where both papers meet: an assistant that fills in a form."""
