"""Ways of fitting a model to a table of inputs and an outcome."""
