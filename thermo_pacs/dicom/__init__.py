"""Thermograms from and to DICOM; findings as SEG, SR and secondary capture."""
