"""A conversation in, replies out, for any model that meets `interface.Author` or `interface.ReplyModel`."""
