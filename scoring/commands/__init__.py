"""The batch commands. Each imports its machinery when called, so `--help` and `list` start at once."""
