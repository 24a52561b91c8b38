"""Why side 4 of the ladder ends with more error than the real board: add the board's differences one by one."""

import numpy as np

import circuits

TASKS = {task.name: task for task in circuits.ring_tasks()}
# The tasks that the board was recorded on, and the exposure that the ladder chooses, for each condition.
RECORDED = {
    "raw": ("417mV-0 334mV-0 167mV-0 83mV-0 334mV-1", 0.01),
    "overclamp": ("417mV-0 250mV-0 167mV-0 417mV-1 250mV-1", 0.3),
}
TRANSISTOR = circuits.Transistor(threshold=0.52, body_effect=0.51, gate_range=(0.52, 5.05))


def with_jumpers(grid):
    """The board has a wire from node 0 to output 10, and one from node 2 to output 8."""
    node = np.unique([{0: 10, 2: 8}.get(each, each) for each in range(16)], return_inverse=True)[1].tolist()
    return circuits.Network(
        node_count=14,
        edges=np.take(node, grid.edges),
        sources=tuple(node[each] for each in grid.sources),
        constants={node[each]: volts for each, volts in grid.constants.items()},
        outputs=(circuits.Difference(node[8], node[10]),),
        element=grid.element,
    )


def final_error(network, condition, draws=40):
    names, exposure = RECORDED[condition]
    tasks = [TASKS[f"ring-{name}"] for name in names.split()]
    options = {"parts": circuits.BOARD_PARTS, "draws": draws, "exposure": exposure, "epochs": 600, "batch": 8}
    return circuits.train(network, tasks, condition=condition, **options).errors[:, -1].mean()


NETWORKS = {"resistors": circuits.periodic_grid(4), "transistors": circuits.periodic_grid(4, TRANSISTOR)}
NETWORKS |= {f"{name} with jumpers": with_jumpers(grid) for name, grid in NETWORKS.items()}

if __name__ == "__main__":
    for name, network in NETWORKS.items():
        print(name, *(f"{condition} {final_error(network, condition):.1%}" for condition in RECORDED), sep=", ")
