"""Decides which step each worker runs next, and turns their reports into updates."""
