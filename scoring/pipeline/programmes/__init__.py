"""Evaluating programmes in the light of a workspace, and keeping the results in its runs."""
