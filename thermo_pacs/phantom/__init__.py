"""Simulated thermograms, for the demo, the tests and training."""
