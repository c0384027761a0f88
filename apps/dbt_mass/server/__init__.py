"""Serves the page on one port, and guards access."""
