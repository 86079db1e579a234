"""HL7 v2, OMOP and FHIR to the input tables."""
