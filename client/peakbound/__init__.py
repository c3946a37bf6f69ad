"""Guaranteed, ever tighter bounds on queries to discrete Bayesian networks."""
