"""Getting one response: transports, name resolution, the address guard."""

import sys

# Where rich and click are installed, httpx would import them for a command line of its own, at 60 ms a process.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
