"""Running ngspice in worker processes."""
