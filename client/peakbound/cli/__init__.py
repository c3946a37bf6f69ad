"""The `peakbound` command."""
