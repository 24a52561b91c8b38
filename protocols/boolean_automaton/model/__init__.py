"""The recurrent network as a library: texts, training, checkpoints and explanations."""
