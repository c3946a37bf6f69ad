"""Searches the heaviest states with a beam in which equal contexts merge."""
