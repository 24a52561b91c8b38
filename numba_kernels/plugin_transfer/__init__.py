"""Digital local-learning methods that are taught through one imperfect channel."""
