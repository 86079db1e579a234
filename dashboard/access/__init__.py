"""The only way from a page to a run. Every function answers for one viewer."""
