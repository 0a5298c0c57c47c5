"""The summary picture and the PDF."""
