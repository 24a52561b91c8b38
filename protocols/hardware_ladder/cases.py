"""What the ladder runs: each circuit on each side, for each grade of parts and once more with a gentle clamp."""

from typing import NamedTuple

from protocols.hardware_ladder.settings import Settings


class Track(NamedTuple):
    grade: str
    gentle: bool = False
    """Whether the nudge is held at `gentle_nudge`."""

    @property
    def title(self) -> str:
        return f"{self.grade.capitalize()} parts" + ", gentle clamp" * self.gentle


class Case(NamedTuple):
    track: Track
    condition: str
    side: int

    @property
    def name(self) -> str:
        return f"side{self.side}-{self.track.grade}{'-gentle' * self.track.gentle}-{self.condition}"

    @property
    def columns(self) -> dict[str, object]:
        return {
            "side": self.side,
            "parts": self.track.grade,
            "nudge_is": "gentle" if self.track.gentle else "chosen",
            "condition": self.condition,
        }


def tracks(settings: Settings) -> dict[Track, list[str]]:
    """Each with its conditions. Overclamping is never gentle, and the bound of ideal SDIL is not repeated."""
    found = {Track(grade): list(settings.conditions) for grade in settings.parts}
    gentle = [name for name in settings.conditions if name not in ("overclamp", "sdil")]
    return found | ({Track(settings.parts[0], True): gentle} if settings.gentle_nudge and gentle else {})
