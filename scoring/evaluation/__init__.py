"""Whether a programme helped: its people beside matched controls. docs/evaluation.md gives the method."""
