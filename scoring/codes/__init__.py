"""Clinical vocabularies, and the lists that sort their codes into groups."""
