"""Getting one response: transports, name resolution, the address guard."""
