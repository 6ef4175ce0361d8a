"""Single and vector environments on one sampler."""
