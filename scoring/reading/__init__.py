"""Files as people really save them, to typed rows. Nothing here knows what the rows mean."""
