"""Finds a cheap order in which to multiply the tables."""
