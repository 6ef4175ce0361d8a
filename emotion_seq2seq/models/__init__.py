"""The networks, with thin `generate()` and `Pipeline` adapters over `replying`."""
