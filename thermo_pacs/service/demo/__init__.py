"""The real service between a small PACS and a small EHR, all on loopback."""
