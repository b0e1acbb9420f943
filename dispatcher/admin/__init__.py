"""The Admin service: any node takes a call, and the node that knows answers it."""
