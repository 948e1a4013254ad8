"""How a run's fields differ from those of a training run, apart from any event.

Only the bulk of each field is compared, and a run that is merely quieter does not differ.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from avatar.features import Recipe
from avatar.rules.background import Background, FieldProfile

#: A level has moved if the bulk has moved by this share of its width, and by this share of the
#: greatest width that it has in training.
_MOVED = 0.5
_NOTICEABLE = 0.02
#: A field that varies this many times as much as in training may be in other units. One that
#: varies far less may well be at peace, so it takes a much greater factor.
_LOUDER = 8
_QUIETER = 200
#: A field is at rest while it varies by less than this share of the most that it does in training.
_AT_REST = 0.1
#: A run is as lively as the training run if its fields typically vary this much, in proportion.
_LIVELY = 0.5
#: Models of one kind do not differ in size by this factor, unless their unit of length does.
_RESIZED = 20


@dataclass(frozen=True)
class Difference:
    """A cause, and the `factor` and the shift that would undo it in each of some fields."""

    #: Of the field, the vector or the tensor.
    name: str
    cause: str
    fields: Sequence[str]
    factor: float = 1.0
    #: Added after the factor: a constant, and so much per unit of time.
    offset: float = 0.0
    drift: float = 0.0
    #: Whether there is no undoing it, because the field holds nothing.
    is_fatal: bool = False


@dataclass(frozen=True)
class Comparison:
    """A `run`, whose fields were sampled at `times`, beside a `trained` one."""

    recipe: Recipe
    trained: Background
    run: Background
    times: Mapping[str, np.ndarray]
    #: Whether the first sample of both is of a state that they begin from.
    has_start: bool
    #: Reads other fields of the run, if they are wanted as witnesses.
    read: Callable[[list[str]], Mapping[str, FieldProfile | None]]

    @property
    def is_resized(self) -> bool:
        """Whether the model seems to be in another unit of length."""
        return not self.trained.size / _RESIZED <= self.run.size <= self.trained.size * _RESIZED

    def differences(self) -> list[Difference]:
        found = []
        for name, fields in self._quantities().items():
            if difference := self._other_units(name, fields):
                found.append(difference)
            else:
                found += filter(None, map(self._other_level, fields))
        return found

    def lacks_its_beginning(self) -> bool:
        """Whether a field that began at rest in training has already stirred at the first step.

        If none began at rest, only the clock tells.
        """
        is_late = self.run.starts_after(self.trained.start_time, self.trained.interval)
        resting = [name for name in self._shared() if _begins_at_rest(self.trained.fields[name])]
        for name in resting:
            here = self.run.fields[name]
            # A run that starts on time may simply be too quiet to rise above its noise.
            yardstick = (
                here.spread if is_late else max(here.spread, self.trained.fields[name].spread)
            )
            if here.spreads[0] > _AT_REST * yardstick:
                return True
        return is_late and not resting

    def _shared(self) -> list[str]:
        return [name for name in self.run.fields if name in self.trained.fields]

    def _quantities(self) -> dict[str, list[str]]:
        """The components of a vector or a tensor share their unit."""
        groups = self.recipe.groups
        group_of = {field: name for name, group in groups.items() for field in group.fields}
        quantities: dict[str, list[str]] = {}
        for field in self._shared():
            quantities.setdefault(group_of.get(field, field), []).append(field)
        return quantities

    def _other_units(self, name: str, fields: list[str]) -> Difference | None:
        here = [self.run.fields[field] for field in fields]
        there = [self.trained.fields[field] for field in fields]
        spread = max(profile.spread for profile in here)
        usual = max(profile.spread for profile in there)
        span = max(profile.span for profile in here)
        usual_span = max(profile.span for profile in there)
        if len(fields) == 1 and self._ambient_ratio(fields[0]) is not None:
            return None  # its level tells more surely
        if 0 < _LOUDER * usual_span < span:
            ratio = spread / usual if spread > _LOUDER * usual > 0 else span / usual_span
        elif spread * _QUIETER < usual and span * _QUIETER < usual_span:
            if not span:
                return self._left_out(name, fields)
            if self._is_quiet_as_a_whole(fields):
                return None
            ratio = span / usual_span
        else:
            return None
        cause = (
            f"{name} varies by {span:.3g} here, against {usual_span:.3g} in training, "
            "as if it were in other units"
        )
        return Difference(name, cause, fields, factor=1 / ratio)

    def _left_out(self, name: str, fields: list[str]) -> Difference | None:
        """A constant field that always varied in training, in a run that is otherwise as lively."""
        always_varied = any(self.trained.fields[field].spreads[1:].all() for field in fields)
        others = self._liveliness(fields)
        if always_varied and others and np.median(others) >= _LIVELY:
            value = self.run.fields[fields[0]].median[0]
            cause = f"{name} is {value:.6g} throughout, though the other fields vary as in training"
            return Difference(name, cause, fields, is_fatal=True)
        return None

    def _is_quiet_as_a_whole(self, fields: list[str]) -> bool:
        if self.is_resized:
            return False
        others = self._liveliness(fields)
        return bool(others) and max(others) < _AT_REST

    def _liveliness(self, excepted: list[str]) -> list[float]:
        """For each other field that responds in training, how much it varies here in proportion."""
        trained = self.trained.fields
        names = [
            name for name in trained if name not in excepted and _begins_at_rest(trained[name])
        ]
        found = {**self.read([name for name in names if name not in self.run.fields])}
        found |= self.run.fields
        return [here.spread / trained[name].spread for name in names if (here := found.get(name))]

    def _ambient_ratio(self, field: str) -> float | None:
        """Of a field that starts well clear of 0: its starting level here over that in training."""
        here = self.run.fields[field]
        there = self.trained.fields[field]
        is_clear = all(abs(run.median[0]) > 2 * run.spreads[0] for run in (here, there))
        if not (is_clear and self.has_start) or abs(there.median[0]) < _NOTICEABLE * there.spread:
            return None
        ratio = here.median[0] / there.median[0]
        return ratio if ratio > 0 and self._varies_in_step(field, ratio) else None

    def _varies_in_step(self, field: str, ratio: float) -> bool:
        """Whether the field's variation has changed with its level, and not stayed as it was."""
        usual = self.trained.fields[field].span
        variation = self.run.fields[field].span / usual if usual else 0
        if not variation or variation * _LOUDER < min(ratio, 1):
            return True  # too quiet to tell
        misfit = abs(np.log(variation / ratio))
        return bool(misfit < abs(np.log(variation)) and misfit < np.log(_LOUDER))

    def _other_level(self, field: str) -> Difference | None:
        here = self.run.fields[field]
        there = self.trained.fields[field]
        least = _NOTICEABLE * (there.spread or there.span)
        moves = [here.low[0] - there.low[0], here.high[0] - there.high[0]]
        width = max(here.spreads[0], there.spreads[0])
        is_one_way = moves[0] * moves[1] > 0
        if self.has_start and is_one_way and min(map(abs, moves)) > max(_MOVED * width, least):
            cause = (
                f"{field} starts at a level of {here.median[0]:.6g} here, against "
                f"{there.median[0]:.6g} in training"
            )
            if ratio := self._ambient_ratio(field):
                return Difference(field, cause, [field], factor=1 / ratio)
            return Difference(field, cause, [field], offset=there.median[0] - here.median[0])
        beyond = np.maximum(
            np.subtract(here.low, max(there.high)), min(there.low) - np.array(here.high)
        )
        if np.mean(beyond > least) < 0.5:
            return None
        return self._strayed(field, here.median[int(beyond.argmax())])

    def _strayed(self, field: str, furthest: float) -> Difference:
        """For a bulk that mostly lies where the training run's never did."""
        here = self.run.fields[field]
        there = self.trained.fields[field]
        times = self.times[field]
        course = np.linspace(0, len(there.median) - 1, len(times))
        shifts = np.interp(course, np.arange(len(there.median)), there.median) - here.median
        drift = 0.0
        if self.run.interval and np.ptp(times):
            drift = float(np.polyfit(times - times[0], shifts, 1)[0])
        cause = (
            f"{field} lies around {furthest:.6g} here, against {min(there.low):.6g} to "
            f"{max(there.high):.6g} in training"
        )
        offset = float(np.mean(shifts - drift * times))
        return Difference(field, cause, [field], offset=offset, drift=drift)


def _begins_at_rest(profile: FieldProfile) -> bool:
    return bool(profile.spreads[0] < _AT_REST * profile.spread)
