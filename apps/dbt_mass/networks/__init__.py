"""Torch modules and losses. Imported only to train or to use a GPU."""
