"""What is kept of a picture: frame descriptors, local features and the strip."""
