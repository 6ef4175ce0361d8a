"""A conversation in, replies out, for any model that meets `interface.ReplyModel`."""
