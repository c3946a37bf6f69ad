"""The parts of `everyday.py`."""
