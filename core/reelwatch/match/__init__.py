"""Candidates are proposed, verified against the strip, and tracked into matches."""
