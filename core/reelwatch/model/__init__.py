"""Plain data, and the errors that bad input causes."""
