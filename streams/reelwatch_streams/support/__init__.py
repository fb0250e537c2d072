"""Small tools that know nothing of streams."""
