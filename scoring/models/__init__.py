"""A fitted model as data, and the one function that scores with it."""
