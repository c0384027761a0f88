"""The values that travel between packages, and their geometry. Imports numpy only.

Arrays are indexed `[z, y, x]`, from the top left of the first slice. A flat image has one slice.
"""
