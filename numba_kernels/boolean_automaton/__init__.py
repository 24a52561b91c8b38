"""A tanh recurrent network over bytes. Matrices are stored source by destination, so that rows are vectors."""
