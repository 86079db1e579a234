"""How well predictions matched what happened. docs/validation.md gives the methods."""
