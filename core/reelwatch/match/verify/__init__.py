"""A candidate becomes a stretch that is a copy, or is refused with a reason."""
