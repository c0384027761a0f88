"""Stored cases, label and model versions, what to label next, and retraining."""
