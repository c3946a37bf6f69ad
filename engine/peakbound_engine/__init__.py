"""Networks, file formats and inference. No Ray, gRPC, printing or clock lives here."""
