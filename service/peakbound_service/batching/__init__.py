"""Answers many rows of evidence against one network, embedded or behind the server."""
