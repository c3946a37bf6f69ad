"""Noisy gates: recognises them in tables, and lays them out so that they stay narrow."""
