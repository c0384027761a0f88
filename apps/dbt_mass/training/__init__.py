"""Examples, sampling, the one training loop, and validation."""
