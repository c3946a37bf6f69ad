"""Inference: each method, the steps that run them, and the ledger of what they found."""
