"""The circuitry around each edge, and its errors."""
