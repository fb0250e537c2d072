"""Segments become pictures."""
