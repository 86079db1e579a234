"""Pure functions from figures to a chart, its one-line reading and the table behind it."""
