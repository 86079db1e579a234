"""Which hospital records are one person, and that person's lasting id."""
