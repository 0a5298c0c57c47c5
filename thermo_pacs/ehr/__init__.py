"""Findings as a FHIR R4 transaction or an HL7 v2 message."""
