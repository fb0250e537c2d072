"""Stretches become one match for each airing, and matches become alerts."""
