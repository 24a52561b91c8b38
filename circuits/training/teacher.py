"""A loss and a clamp, compiled and packed for the training kernel."""

from functools import lru_cache
from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.expressions.over_outputs import OutputFormula, Values
from circuits.learning.clamps import Clamp
from circuits.learning.losses import Loss
from circuits.network.graph import Difference, Network
from circuits.solving.packing import lane_zeros
from numba_kernels.circuit.instruction import Teacher
from numba_kernels.circuit.over_outputs import compile_over_outputs


def pack_teacher(network: Network, loss: Loss, clamp: Clamp) -> Teacher:
    count = len(network.outputs)
    clamp.check_count(count)
    place = {node: index for index, node in enumerate(network.output_nodes)}
    terminals = [
        (place[output.plus], place[output.minus]) if isinstance(output, Difference) else (place[output], -1)
        for output in network.outputs
    ]
    return Teacher(
        *_instruction(loss, clamp),
        *_lane_code(loss.score),
        injects=bool(clamp.injects),
        centres=bool(clamp.centres),
        exact=bool(clamp.exact),
        terminals=np.array(terminals),
        targets=lane_zeros(count),
        outputs=lane_zeros(count),
        results=lane_zeros(3, count),
    )


@lru_cache(maxsize=256)
def _instruction(loss: Loss, clamp: Clamp) -> tuple[int, Floats]:
    def instruct(outputs: Values, targets: Values) -> tuple[Any, ...]:
        errors = loss.errors(outputs, targets)
        pushes = np.where(errors, clamp.push(errors, outputs), 0.0)  # type: ignore[call-overload]
        return errors, pushes, clamp.window(errors, pushes)

    return _lane_code(OutputFormula.trace(instruct, ("outputs", "targets")))


@lru_cache(maxsize=256)
def _lane_code(formula: OutputFormula) -> tuple[int, Floats]:
    step, passes = formula.running(), formula.needed_totals()
    return compile_over_outputs(step.program, len(passes), max(passes.values(), default=0)).address, step.constants
