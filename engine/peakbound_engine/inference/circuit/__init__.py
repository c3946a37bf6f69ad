"""A plan that is made once for a network, and then answers any evidence exactly."""
