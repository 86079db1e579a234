"""Training every recipe, and the analyses that are each study's own."""
