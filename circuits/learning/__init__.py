"""What a network is taught, and how its edges respond."""
