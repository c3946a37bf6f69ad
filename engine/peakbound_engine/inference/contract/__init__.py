"""Solves a problem exactly, by multiplying its tables two at a time."""
