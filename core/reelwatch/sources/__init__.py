"""Addresses become segments: files, playlists and pushed video, through their outages."""
