"""Many files analysed into folders, with no service."""
