"""Thin commands. Each imports its work only when it runs."""
