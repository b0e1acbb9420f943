"""Generated messages, and the bridge between grpcio and trio."""

import os

# grpc's core writes lines of its own among our JSON logs unless it is told otherwise before it is imported.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
# c-ares does not resolve names as the system does.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")
