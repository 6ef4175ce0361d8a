"""The best that any agent can earn, as an interval: shipped for every preset, and found on demand for other models."""
