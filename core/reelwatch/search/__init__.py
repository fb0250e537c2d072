"""Which references show a clip, a still, or a part of a still."""
