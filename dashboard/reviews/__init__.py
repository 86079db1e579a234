"""Reviews of patients: who is looking after whom, and what was decided."""
