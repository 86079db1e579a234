"""How patients, lists and reviews are worded and charted. Pure functions of what `dashboard.access` gives."""
