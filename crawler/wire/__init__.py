"""Generated messages, and the bridge between grpcio and trio."""
