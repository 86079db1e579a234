"""HL7 v2 ADT messages to the input tables."""
