"""Typed rows to one coherent history per person, as it stood on the as-of date."""
