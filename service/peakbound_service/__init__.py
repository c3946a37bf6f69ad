"""The scheduler and the gRPC front end."""
