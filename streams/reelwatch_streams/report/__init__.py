"""Airing logs: events in, a CSV file or an HTML page out."""
