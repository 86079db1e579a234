"""FHIR R4 Bulk Data to the input tables."""
