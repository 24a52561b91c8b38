"""Running many networks through the training loop."""
