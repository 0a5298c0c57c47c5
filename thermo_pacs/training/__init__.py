"""Data sets, networks, evaluation and export. Needs the `train` extra."""
