"""Solvers: each takes a model and returns a policy or a bound."""
