"""A model of one real board, fitted to its recordings."""
