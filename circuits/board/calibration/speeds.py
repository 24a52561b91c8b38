"""The gates' mean speed at given moments of a run, with its derivatives. These steer the fit; a replay judges it."""

from functools import cached_property

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Values
from circuits.board.calibration.response import Response
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import Experiment, shortfalls

_SMALLEST_ERROR = 1e-3
"""V. Below this, the shares of an overclamp's time are too unsteady to differentiate."""


class Speeds:
    """At each *moment*: a row of `gates`, a row of `visits` that gives each sample's windows, and one of `nudges`.

    Arrays inside have a row for each *state*, which is a visited sample at one moment. `outputs` are readings to
    share an overclamp's time by, in place of the twin's own.
    """

    def __init__(
        self,
        twin: BoardTwin,
        run: Experiment,
        gates: Floats,
        visits: Floats,
        nudges: Floats,
        outputs: Floats | None = None,
    ) -> None:
        self._twin, self._run, self._chip = twin, run, twin.chip_for(run)
        self._driver = twin.driver_in(run)
        self._moment, sample = np.nonzero(visits)
        self._starts = np.searchsorted(self._moment, np.arange(len(gates)))
        self._gates, inputs = gates[self._moment], run.inputs[sample]
        self._free = free = Response(twin, run.layout, 0, self._gates, inputs)
        self._nodes, self._signs = list(free.network.output_nodes), run.output_signs

        own = free.voltages[:, self._nodes] @ self._signs
        errors = shortfalls(own, twin.task(run).targets[sample, 0], run.loss)
        if outputs is not None:
            read = run.shortfalls(outputs)[self._moment, sample]
            errors = np.where(np.isnan(read), errors, read)
        self._unmet, errors = errors != 0, errors + twin.idle_error_in(run) * np.sign(run.targets[sample])
        scale, offset, resistance = twin.delivered(run)
        self._errors, self._taught, self._nudge = errors, errors != 0, scale * nudges[self._moment]
        aim = errors + offset if run.clamp == "standard" else np.sign(errors) * run.label - own
        self._push = self._nudge * aim * self._taught
        held = free.voltages[:, self._nodes] + self._push[:, None] * self._signs / len(self._signs)

        self._held = Response(
            twin, run.layout, 1, self._gates[self._taught], inputs[self._taught], held[self._taught], resistance
        )
        self._off = ~self._taught | (run.correction == "cds")
        self._floating = Response(twin, run.layout, 1, self._gates[self._off], inputs[self._off])
        self._share_time(visits[self._moment, sample])
        self._measure()

    def _sum(self, states: Floats) -> Floats:
        return np.add.reduceat(states, self._starts)

    def _share_time(self, visits: Floats) -> None:
        time = visits
        if self._run.clamp != "standard":
            time = visits * np.abs(self._errors) / np.maximum(np.abs(self._push), 1e-30)
        self._share = time / np.maximum(self._sum(time), 1e-30)[self._moment]
        self.openness = (
            self._sum(time) / self._sum(visits) if self._run.clamp == "overclamp" else self._sum(self._share)
        )
        """The share of the exposure for which windows are open."""

    def _clamped(self, held: Floats, floating: Floats) -> Floats:
        """For every state, the one of these that the clamped copy is in under instruction."""
        joined = np.empty((len(self._taught), *held.shape[1:]))
        joined[self._off], joined[self._taught] = floating, held
        return joined

    def _measure(self) -> None:
        """The edge's rule: a difference of two squares. With CDS the first is the clamped side's neutral reading."""
        chip, element, self._side = self._chip, self._twin.element, int(self._run.correction == "cds")
        self._reference = self._floating if self._side else self._free
        clamped = self._clamped(self._held.voltages, self._floating.voltages)
        self._drops = self._free.across(self._reference.voltages), self._free.across(clamped)
        first, second = self._amplified = [
            chip.gain[side] * drop + chip.input_offset[side]
            for side, drop in zip((self._side, 1), self._drops, strict=True)
        ]
        self._contrast = first**2 - second**2
        self._reading = element.learning_rate * self._contrast
        self._reading += -chip.pedestal if self._side else chip.multiplier_offset
        driver, share = self._driver, self._share[:, None]
        asked, self._room = driver.stored * self._reading + driver.offset, driver.rails[:, None, None] - self._gates
        slowest, fastest = driver.rates[:, None, None] * self._room
        self._limited = np.array([asked < slowest, asked > fastest]) * share
        self._unlimited = share - self._limited.sum(axis=0)
        self._follows = driver.direct * share + driver.stored * self._unlimited
        self._beyond = self._gates - np.clip(self._gates, *driver.limits)
        self._speeds = (
            driver.direct * self._reading + np.clip(asked, slowest, fastest) - driver.stiffness * self._beyond
        )
        self.speed = self._sum(self._share[:, None] * self._speeds)
        """V/s, shape (moments, edges)."""

    @property
    def typical_drop(self) -> Floats:
        """V, RMS over the samples, shape (moments, edges)."""
        return np.sqrt(self._sum(self._share[:, None] * self._drops[0] ** 2))

    @cached_property
    def _by_amplified(self) -> list[Floats]:
        rate = 2 * self._twin.element.learning_rate * self._follows
        return [rate * self._amplified[0], -rate * self._amplified[1]]

    @cached_property
    def _through_held(self) -> Floats:
        """Each state's speeds by the voltages at which its outputs are held, shape (states, edges, output nodes)."""
        through = np.zeros((*self._gates.shape, len(self._nodes)))
        through[self._taught] = self._held.across(self._held.by_applied[:, :, -len(self._nodes) :])
        return through * (self._by_amplified[1] * self._chip.gain[1])[..., None]

    @cached_property
    def _by_clamped_copy(self) -> list[Floats]:
        """By that copy's own gates, and by the logarithms of its devices' gains."""
        held, floating, weights = self._held, self._floating, [each * self._chip.gain[1] for each in self._by_amplified]
        terms = [(weights[1], lambda name: self._clamped(getattr(held, name), getattr(floating, name)))]
        if self._side:
            terms.append((weights[0], lambda name: getattr(floating, name)))
        totals = [np.zeros((len(self._starts), *self._gates.shape[1:] * 2))] * 2
        for weight, part in terms:
            by_current = weight[..., None] * self._free.across(part("by_current"))
            causes = part("transconductances"), part("currents")
            totals = [
                total + self._sum(by_current * cause[:, None]) for total, cause in zip(totals, causes, strict=True)
            ]
        return totals

    @cached_property
    def _by_error(self) -> Floats:
        """The speeds' derivative by the size of each state's error, which lengthens an overclamp's window."""
        gained = self._speeds - self.speed[self._moment] * (self._run.clamp == "normalised_overclamp")
        return (self._share / np.maximum(np.abs(self._errors), _SMALLEST_ERROR))[:, None] * gained

    @cached_property
    def by_gates(self) -> Floats:
        """1/s, shape (moments, edges, edges)."""
        nodes = self._free.by_current * self._free.transconductances[:, None]
        outputs = nodes[:, self._nodes]
        output = self._signs @ outputs
        # The held voltages follow the free ones, less the share of the change that the clamp takes back.
        pushed = (self._nudge * self._taught)[:, None, None] * self._signs[:, None] * output[:, None] / len(self._signs)
        states = self._through_held @ (outputs - pushed)
        if not self._side:
            states += (self._by_amplified[0] * self._chip.gain[0])[..., None] * self._free.across(nodes)
        if self._run.clamp != "standard":
            states -= (self._by_error * (np.sign(self._errors) * self._unmet)[:, None])[..., None] * output[:, None]
        braking = self._sum(np.tensordot(self._driver.rates, self._limited, 1))
        braking += self._twin.limit_stiffness * self._sum(self._share[:, None] * (self._beyond != 0))
        return self._sum(states) + self._by_clamped_copy[0] - braking[..., None] * np.eye(braking.shape[1])

    @cached_property
    def slopes(self) -> Values:
        """By fields of the twin. Shape (moments, edges) where each edge has its own, or else with a third axis."""
        (first, second), stiffness = self._by_amplified, self._twin.limit_stiffness
        by_gain, by_offset = (
            [self._sum(first * self._drops[0]), self._sum(second * self._drops[1])],
            [self._sum(first), self._sum(second)],
        )
        if self._side:
            by_gain, by_offset = ([0 * each[0], each[0] + each[1]] for each in (by_gain, by_offset))
        by_push = self._through_held @ self._signs / len(self._signs) * (self._nudge * self._taught)[:, None]
        twin, overclamped, follows = self._twin, self._run.clamp != "standard", self._sum(self._follows)
        by_rates = self._sum(np.moveaxis(self._limited * self._room, 0, -1))
        by_stored = self._sum(self._unlimited * self._reading)[..., None]
        by_direct = self._sum(self._share[:, None] * self._reading)[..., None]
        return {
            "learning_rate": self._sum(self._follows * self._contrast)[..., None],
            "slew_rates": by_rates * twin.overclamp_slew**overclamped,
            "slew_rails": self._sum(np.moveaxis(self._limited, 0, -1)) * self._driver.rates,
            "direct_odds": (by_direct - by_stored * twin.overclamp_gain**overclamped) * (1 - twin.direct_share) ** 2,
            "overclamp_gain": by_stored * (1 - twin.direct_share) * overclamped,
            "overclamp_offset": self._sum(self._unlimited) * overclamped,
            "overclamp_slew": (by_rates @ self._driver.rates)[..., None] / twin.overclamp_slew * overclamped,
            "clamp_offset": self._sum(by_push)[..., None] * (not overclamped),
            "idle_error": self._sum(self._by_error)[..., None] * bool(self._twin.idle_error_in(self._run)),
            "multiplier_offset": follows * (not self._side),
            "pedestal": -follows * self._side,
            "free_gain": by_gain[0],
            "clamped_gain": by_gain[1],
            "free_offset": by_offset[0],
            "clamped_offset": by_offset[1],
            "lowest_gate": stiffness * self._sum(self._share[:, None] * (self._beyond < 0)),
            "highest_gate": stiffness * self._sum(self._share[:, None] * (self._beyond > 0)),
            "limit_stiffness": -self._sum(self._share[:, None] * self._beyond)[..., None],
            "clamped_threshold_offset": -self._by_clamped_copy[0],
            "clamped_device_gain": self._by_clamped_copy[1] / self._chip.device_gain[1],
        }
