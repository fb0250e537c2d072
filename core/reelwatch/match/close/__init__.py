"""The close look, inside a verified match only: sharp stills, and sound."""
