"""The `peakbound.v1` contract, and conversion to and from the plain types."""
