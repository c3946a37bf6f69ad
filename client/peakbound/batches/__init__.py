"""Batches as Python users see them: frames and dictionaries in, arrays out."""
