"""The parts that the Patient lists, Patient and Reviews pages are made of."""
