"""Figures from "Rules Made of Rules: A Composable Operator Library", for comparison only."""

EXACT_ACCURACY = {
    "learned": 0.894,
    "gain_1.5": 0.936,
    "gain_6": 0.361,
    "global_rotation": 0.233,
    "four_heads": 0.094,
    "episode_rotation": 0.077,
}
LOWER_BOUND = {"learned": 0.513, "gain_6": 0.186, "global_rotation": 0.067}
MAIN_ARM = {
    "learned": EXACT_ACCURACY["learned"],
    "random": 0.097,
    "learned_at_least_one": 0.977,
    "random_at_least_one": 0.824,
    "learned_null": 0.152,
    "random_null": 0.152,
    "order_blind": 0.5006,
}
WINDOW = {
    "linear_window": {"escape": 0.70, "mlp": 0.77, "window": 0.07},
    "gain_1_window": {"escape": 0.478, "analytic": 0.522, "mlp": 0.610, "window": 0.133},
    "gain_3_window": {"escape": 0.428, "analytic": 0.494, "mlp": 0.558, "window": 0.130},
    "gain_3_gated_window": {"escape": 0.414, "analytic": 0.488, "mlp": 0.568, "window": 0.155},
    "gain_6_gated_window": {"escape": 0.343, "analytic": 0.407, "mlp": 0.497, "window": 0.154},
}
FORGETTING = {"library_forgetting": 0.101, "baseline_forgetting": 0.444, "forgetting_saved": 0.343}
