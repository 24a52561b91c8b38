"""What the studies of the ring tasks share."""
