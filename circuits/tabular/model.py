"""A trained circuit, with all that it needs in order to answer rows of features."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.hardware.parts import Chip
from circuits.learning.task_builders import classify
from circuits.network.graph import Network
from circuits.solving.steady_state import predict
from circuits.tabular.inputs import InputMap


class LabelScale(NamedTuple):
    """A regression's label is `at_zero` + `per_volt` × the output."""

    at_zero: float
    per_volt: float


@dataclass(frozen=True, eq=False)
class Model:
    """`label_scale` is None for classes."""

    network: Network
    gates: Floats
    chip: Chip | None
    inputs: InputMap
    label_scale: LabelScale | None

    def volts(self, features: Floats) -> Floats:
        return self.inputs.suited_to(self.network).volts(features)

    def outputs(self, features: Floats) -> Floats:
        """V, without read noise."""
        return predict(self.network, self.gates, self.volts(features), chip=self.chip)

    def answers(self, outputs: Floats) -> NDArray[Any]:
        """`outputs` as the numbers of classes, or in the label's own units."""
        scale = self.label_scale
        return scale.at_zero + scale.per_volt * outputs[:, 0] if scale else classify(outputs)
