"""What the study measures on a network or on its text, each with its controls."""
