"""Clients, topics, security and rights."""
