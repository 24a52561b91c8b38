"""Synthetic recordings of a board whose parameters are known."""

import itertools
from collections.abc import Sequence

import numpy as np

import circuits
from circuits import BoardTwin, Experiment, Recording
from circuits.arrays import Floats
from circuits.board.calibration.response import Response
from circuits.board.calibration.statics import read_clamped_nodes
from circuits.board.calibration.twin import Delivery

_NODE_NOISE, _GATE_NOISE = 2e-4, 4e-3
# The multiplier's offset is large, to suit this board's high learning rate.
_PARTS = circuits.Parts(
    gain_sd=0.01, input_offset_sd=1e-3, multiplier_offset_sd=4.8, threshold_sd=0.02, device_gain_sd=0.02
)


def ring_experiment(task: circuits.Task, overclamped: bool = False, steps: int = 200_000) -> Experiment:
    """A ring task as the real board runs it."""
    grid = circuits.periodic_grid()
    return Experiment(
        name=f"simulated-{task.name}{'-overclamped' * overclamped}",
        edges=grid.edges,
        sources=np.array(grid.driven_nodes),
        output=np.array(grid.output_nodes),
        inputs=grid.driven_voltages(task.inputs),
        targets=task.targets[:, 0],
        loss="hinge",
        groups=np.arange(len(task.inputs)),
        repeats=1,
        clamp="normalised_overclamp" if overclamped else "standard",
        nudge=32 / 129 if overclamped else 128 / 129,
        label=circuits.FULL_SCALE if overclamped else 0.0,
        window=25e-6,
        steps=np.r_[0, np.geomspace(steps / 200, steps, 14).astype(int)],
    )


def known_board(seed: int) -> BoardTwin:
    """Errors about as large as the real board's, and its two jumpers."""
    layout, random = ring_experiment(circuits.ring_tasks()[0]).layout, np.random.default_rng(seed)
    chip, nodes = _PARTS.draw(len(layout.edges), seed), layout.node_count
    return BoardTwin.nominal(layout).replace(
        jumpers=((0, 10), (2, 8)),
        element=circuits.Transistor(
            threshold=0.55, body_effect=0.6, gate_range=(0.8, 4.8), learning_rate=9000.0, slew_limit=7.0
        ),
        chip=chip,
        # The two copies' transistors share a package, and so most of their error.
        threshold_offset=chip.threshold_offset[0] + 0.1 * chip.threshold_offset,
        device_gain=chip.device_gain[0] * chip.device_gain**0.25,
        source_resistance=random.uniform(5, 40, nodes) * np.ones((2, 1)),
        source_offset=random.normal(0, 2e-3, nodes),
        read_gain=random.normal(1, 0.003, (2, nodes)),
        read_offset=random.normal(0, 2e-3, (2, nodes)),
        idle_error=2e-3,
        deliveries=np.array([[Delivery(0.95)] * 2, [Delivery()] * 2, [Delivery(0.95, resistance=15.0)] * 2]),
        direct_share=0.1,
        overclamp_gain=1.3,
    )


def record(board: BoardTwin, experiments: Sequence[Experiment], seed: int) -> list[Recording]:
    """Run the experiments in finer windows than a replay takes, and read the board with noise."""
    random = np.random.default_rng(seed)
    starts = list(random.normal(2.33, 0.01, (len(experiments), len(board.layout.edges))))
    runs = circuits.replay(board, experiments, starts, longest_window=2.5 / board.element.learning_rate, threads=1)
    return [_read(board, each, run, random) for each, run in zip(experiments, runs, strict=True)]


def _clamped_outputs(board: BoardTwin, experiment: Experiment, run: circuits.Replay) -> Floats:
    (scale, offset, resistance), signs, output = board.delivered(experiment), experiment.output_signs, experiment.output
    shifts = scale * experiment.checkpoint_nudges[:, None] * (experiment.pushes(run.outputs) + offset)
    states = np.repeat(run.gates, len(experiment.inputs), axis=0), np.tile(experiment.inputs, (len(run.gates), 1))
    nodes = board.network_nodes(experiment.layout)[output]
    aim = Response(board, experiment.layout, 0, *states).voltages[:, nodes] + shifts.reshape(-1, 1) * signs / len(signs)
    held = Response(board, experiment.layout, 1, *states, aim, resistance).voltages[:, nodes]
    return ((held * board.read_gain[1, output] + board.read_offset[1, output]) @ signs).reshape(run.outputs.shape)


def _read(board: BoardTwin, experiment: Experiment, run: circuits.Replay, random: np.random.Generator) -> Recording:
    def noisy(values: Floats, size: float = _NODE_NOISE) -> Floats:
        return random.normal(values, size)

    corners = np.tile(experiment.inputs[0], (9, 1))
    corners[:, :2] = circuits.FULL_SCALE * np.array(list(itertools.product((0.04, 0.5, 0.96), repeat=2)))
    checkpoints = np.repeat(np.arange(len(run.gates)), len(corners))
    gates, inputs = run.gates[checkpoints], np.tile(corners, (len(run.gates), 1))
    free = board.read_nodes(experiment.layout, gates, inputs)
    held = free[:, experiment.output] + np.array([-0.01, 0.01])
    clamped = read_clamped_nodes(board, gates, inputs, held) if experiment.layout == board.layout else None
    return Recording(
        **vars(experiment),
        learning_time=experiment.steps.astype(float) * board.exposure(experiment),
        gates=noisy(run.gates, _GATE_NOISE),
        outputs=noisy(run.outputs),
        clamped_outputs=noisy(_clamped_outputs(board, experiment, run)),
        probe_checkpoints=checkpoints,
        probe_inputs=inputs,
        free_nodes=noisy(free),
        clamped_nodes=None if clamped is None else noisy(clamped),
    )


def simulated_recordings(seed: int) -> list[Recording]:
    """Eight runs of `known_board`, half of them overclamped."""
    tasks = circuits.ring_tasks()[::5]
    return record(known_board(seed), [ring_experiment(task, bool(index % 2)) for index, task in enumerate(tasks)], seed)
