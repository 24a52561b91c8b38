"""The recurrent receiver of the learned-gates study, with trajectories in the vector lanes."""
