"""The steps of each publishing command, in order, from input files to a live run."""
