"""Turning a model into a Hub repository that needs only torch and transformers."""
