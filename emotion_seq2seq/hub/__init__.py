"""Names, loading, records and publishing."""
