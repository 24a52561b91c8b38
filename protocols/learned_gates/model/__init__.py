"""The receivers as a library: their wirings, the memories that they read, and running them."""
