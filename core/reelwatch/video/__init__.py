"""Sources become segments, and segments become frames."""
