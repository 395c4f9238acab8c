"""What the relay costs in the data path: `make bench-relay`."""
