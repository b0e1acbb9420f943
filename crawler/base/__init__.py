"""What pools and dispatchers must agree on."""
