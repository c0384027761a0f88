"""Recipes, model cards, and loading and running a model."""
