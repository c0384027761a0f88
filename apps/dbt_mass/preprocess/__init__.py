"""Both papers' filters and the breast crop, as plain array functions."""
