"""What an edge is made of."""
