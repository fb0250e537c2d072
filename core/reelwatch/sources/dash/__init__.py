"""DASH (ISO/IEC 23009-1): a manifest becomes the playlists that the HLS reader follows."""
