"""Answer new rows with a network that `protocols.train` has trained."""
