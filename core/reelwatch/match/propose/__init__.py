"""A look becomes candidates: a reference, a time in it, and where it lies in the picture."""
