"""Pools that run steps: threads in this process, or Ray actors."""
