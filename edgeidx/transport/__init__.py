"""ZeroMQ sockets, endpoints and CURVE keys."""
