"""Data shipped in the package: recipes, code lists, migrations, theme."""

from pathlib import Path

ASSETS = Path(__file__).parent
