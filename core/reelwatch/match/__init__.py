"""Candidates are verified against the strip and tracked into matches."""
