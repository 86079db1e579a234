"""Pages, sign-in and reviews. Reads published runs; never fits a model."""
