"""Foot frame, regions, indices, asymmetry and change: pure functions on arrays."""
