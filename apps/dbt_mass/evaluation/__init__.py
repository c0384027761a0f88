"""Metrics, curves and reports."""
