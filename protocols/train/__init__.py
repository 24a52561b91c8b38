"""Train a network on your own table, and compare conditions on held-out rows."""
