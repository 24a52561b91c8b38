"""The operator library itself: worlds, episodes, training and decomposition."""
