"""Models that are generated from parameters."""
