"""Sources become records of the segment topic."""
