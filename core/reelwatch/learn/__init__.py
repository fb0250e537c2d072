"""A stream becomes a reference as it arrives."""
