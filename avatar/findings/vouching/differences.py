"""How a run's fields differ from those of a training run, apart from any event.

Only the bulk of each field is compared. A run that is merely quieter is left to `strength`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.data import Group
from avatar.rules.background import Background, FieldProfile

#: Sizes, intervals or strengths that differ by less than this factor are alike.
ALIKE = 1.5
#: A level has moved if the bulk has moved by this share of its width, and by this share of the
#: greatest width that it has in training.
_MOVED = 0.5
_NOTICEABLE = 0.02
#: The model moves as a whole if its bulk has gone this many times its own width.
_DRIFTED = 2
#: A field that varies this many times as much as in training may be in other units. One that
#: varies far less may well be at peace, so it takes a much greater factor.
_LOUDER = 8
_QUIETER = 200
#: A field is at rest while it varies by less than this share of the most that it does in training.
_AT_REST = 0.1
#: A run is as lively as the training run if its fields typically vary this much, in proportion.
_LIVELY = 0.5
#: A run is under way if this share of the fields that began at rest in training have stirred.
_UNDER_WAY = 0.75
#: A component has lost or gained the lead if its variation has changed by this factor.
_TURNED = 2
#: A model and its elements that have both grown or shrunk by this factor suggest another unit.
_RESIZED = 2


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

    @property
    def is_of_length(self) -> bool:
        """Whether the factor is for the model's coordinates."""
        return not self.fields


@dataclass(frozen=True)
class Comparison:
    """A `run` beside a `trained` one."""

    #: The vectors and tensors, by name.
    groups: Mapping[str, Group]
    trained: Background
    run: Background
    #: The components of the displacement and the velocity.
    motions: Collection[str]
    #: Reads other fields of the run, if they are wanted as witnesses.
    read: Callable[[list[str]], Mapping[str, FieldProfile | None]]

    @cached_property
    def length_ratio(self) -> float:
        """How much larger the model is, if it seems to be in another unit of length; else 1."""
        size = ratio_of(self.run.size, self.trained.size)
        elements = ratio_of(self.run.element_size, self.trained.element_size)
        is_resized = min(size, elements) > _RESIZED or max(size, elements) < 1 / _RESIZED
        return size if is_resized else 1

    def differences(self) -> list[Difference]:
        found = []
        if self.length_ratio != 1:
            cause = (
                f"The model is {self.length_ratio:.3g} times as large as in training, as if it "
                "had another unit of length"
            )
            found.append(Difference("x", cause, [], factor=1 / self.length_ratio))
        for name, fields in self.quantities.items():
            if difference := self._other_units(name, fields):
                found.append(difference)
            else:
                found += filter(None, map(self._other_level, fields))
        return found

    @cached_property
    def lacks_its_beginning(self) -> bool:
        """Whether fields that began at rest in training have already stirred at the first step."""
        trained = self.trained.fields
        resting = [name for name in trained if _begins_at_rest(trained[name])]
        used = [name for name in resting if name in self.run.fields]
        if self.run.starts_after(self.trained.start_time, self.trained.interval):
            return not (used and all(_begins_at_rest(self.run.fields[name]) for name in used))

        def has_stirred(name: str, here: FieldProfile) -> bool:
            return bool(here.spreads[0] > _AT_REST * max(here.spread, trained[name].spread))

        # By the clock it is on time, so it may only have another initial state.
        if not any(has_stirred(name, self.run.fields[name]) for name in used):
            return False
        stirred = [has_stirred(name, here) for name, here in self.profiles(resting).items()]
        return bool(np.mean(stirred) >= _UNDER_WAY)

    @property
    def has_start(self) -> bool:
        """Whether the first sample of both runs is of the state that they begin from."""
        if self.run.interval and self.trained.interval:
            return not self.lacks_its_beginning
        return all(len(profile.median) == 1 for profile in self._both())

    def strength(self) -> float:
        """How much the liveliest field varies, for its ambient level, as a share of the usual."""
        ratios = [
            self.run.fields[name].span / usual / (self._ambient_ratio(name) or 1)
            for name in self._shared()
            if (usual := self.trained.fields[name].span)
        ]
        return max(ratios, default=1)

    def turned(self, components: Sequence[str]) -> tuple[str, str] | None:
        """The component that varies most here and the one in training, if they have swapped."""
        there = {
            name: self.trained.fields[name].spread
            for name in components
            if name in self.trained.fields
        }
        used = [name for name in there if name in self.run.fields]
        if all(
            there[name] / _TURNED <= self.run.fields[name].spread <= there[name] * _TURNED
            for name in used
        ):
            return None
        here = {name: profile.spread for name, profile in self.profiles(list(there)).items()}
        now = max(here, key=here.__getitem__)
        before = max(there, key=there.__getitem__)
        has_traded = here[now] > _TURNED * max(here.get(before, np.inf), there[now])
        return (now, before) if has_traded and here[now] > _LIVELY * there[before] else None

    def _both(self) -> list[FieldProfile]:
        return [*self.run.fields.values(), *self.trained.fields.values()]

    def profiles(self, names: list[str]) -> dict[str, FieldProfile]:
        """Of those of the fields that the run has. The rules need not use them."""
        found = {**self.read([name for name in names if name not in self.run.fields])}
        found |= self.run.fields
        return {name: profile for name in names if (profile := found.get(name))}

    def _shared(self) -> list[str]:
        return [name for name in self.run.fields if name in self.trained.fields]

    @cached_property
    def quantities(self) -> dict[str, list[str]]:
        """The components of a vector or a tensor share their unit."""
        group_of = {field: name for name, group in self.groups.items() for field in group.fields}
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
        if self.has_ambient_level(fields):
            return None  # its level tells more surely
        if self.length_ratio != 1 and self._goes_with_length(fields, ratio_of(span, usual_span)):
            ratio = self.length_ratio
        elif 0 < _LOUDER * usual < spread and _LOUDER * usual_span < span:
            ratio = spread / usual
        elif 0 < _LOUDER**2 * usual_span < span:  # a local event, though, may well be far stronger
            ratio = span / usual_span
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

    def _goes_with_length(self, fields: list[str], ratio: float) -> bool:
        """Whether a displacement or a velocity has changed more like the model than not at all."""
        misfit = abs(np.log(ratio / self.length_ratio))
        return fields[0] in self.motions and bool(misfit < abs(np.log(ratio)))

    def _left_out(self, name: str, fields: list[str]) -> Difference | None:
        """A constant field that always varied in training, in a run that is otherwise as lively."""
        always_varied = any(self.trained.fields[field].spreads[1:].all() for field in fields)
        others = self._liveliness(fields)
        if always_varied and others and np.median(others) >= _LIVELY:
            value = self.run.fields[fields[0]].median[0]
            cause = f"{name} is {value:.6g} throughout, though the other fields vary as in training"
            return Difference(name, cause, fields, is_fatal=True)
        return None

    def _is_quiet_as_a_whole(self, fields: Sequence[str]) -> bool:
        if self.length_ratio != 1:
            return False
        others = self._liveliness(fields)
        return bool(others) and max(others) < _AT_REST

    def _liveliness(self, excepted: Sequence[str]) -> list[float]:
        """For each other field that responds in training, how much it varies here in proportion."""
        trained = self.trained.fields
        names = [
            name for name in trained if name not in excepted and _begins_at_rest(trained[name])
        ]
        profiles = self.profiles(names).items()
        return [here.spread / trained[name].spread for name, here in profiles]

    def has_ambient_level(self, fields: Sequence[str]) -> bool:
        return len(fields) == 1 and self._ambient_ratio(fields[0]) is not None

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
        return self._strayed(field, least) or self._drifted(field, least)

    def _strayed(self, field: str, least: float) -> Difference | None:
        """For a bulk that mostly lies where the training run's never did."""
        here = self.run.fields[field]
        there = self.trained.fields[field]
        lowest = min(there.low)
        highest = max(there.high)
        beyond = np.maximum(np.array(here.low) - highest, lowest - np.array(here.high))
        if np.mean(beyond > least) < 0.5:
            return None
        cause = (
            f"{field} lies around {here.median[int(beyond.argmax())]:.6g} here, against "
            f"{lowest:.6g} to {highest:.6g} in training"
        )
        if not self.run.interval:
            offset = float(np.median(there.median) - np.median(here.median))
            return Difference(field, cause, [field], offset=offset)
        return _undo_drift(field, cause, here, self._usual_medians(field))

    def _drifted(self, field: str, least: float) -> Difference | None:
        """For a displacement or a velocity whose bulk has, at some time, left the usual behind."""
        if field not in self.motions or not (self.run.interval and self.trained.interval):
            return None
        here = self.run.fields[field]
        there = self.trained.fields[field]
        moments = self._training_times(field)
        is_sampled = np.abs(np.subtract.outer(moments, here.times)).min(axis=1) <= self.run.interval
        medians = np.interp(moments, here.times, here.median)
        widths = np.maximum(np.interp(moments, here.times, here.spreads), there.spreads)
        is_apart = np.abs(medians - there.median) > _DRIFTED * widths + least
        if not (is_sampled & is_apart & (np.abs(medians) > np.abs(there.median))).any():
            return None
        cause = f"{field} shows the model moving as a whole, unlike in training"
        return _undo_drift(field, cause, here, self._usual_medians(field))

    def _training_times(self, field: str) -> np.ndarray:
        """When the field was sampled in training, on this run's clock."""
        delay = self.run.start_time - self.trained.start_time if self.has_start else 0
        return np.array(self.trained.fields[field].times) + delay

    def _usual_medians(self, field: str) -> np.ndarray:
        """The field's median in training, at the times that it has here."""
        times = self.run.fields[field].times
        return np.interp(times, self._training_times(field), self.trained.fields[field].median)


def ratio_of(value: float, usual: float) -> float:
    """1 if either is unknown."""
    return value / usual if value > 0 and usual > 0 else 1


def is_alike(ratio: float) -> bool:
    return 1 / ALIKE < ratio < ALIKE


def rigid_motions(run: Background, motions: Collection[str]) -> list[Difference]:
    """With no training run to compare with: the `motions` in which the whole model takes part."""
    found = []
    for field in motions:
        here = run.fields.get(field)
        if here and (np.abs(here.median) > _DRIFTED * here.spreads).any():
            cause = f"{field} shows the model moving as a whole"
            found.append(_undo_drift(field, cause, here, np.zeros(len(here.times))))
    return found


def _undo_drift(field: str, cause: str, here: FieldProfile, usual: np.ndarray) -> Difference:
    """By the straight line through the shifts that would bring its medians to the `usual`."""
    times = np.array(here.times)
    shifts = usual - here.median
    drift = float(np.polyfit(times - times[0], shifts, 1)[0]) if np.ptp(times) else 0.0
    offset = float(np.mean(shifts - drift * times))
    return Difference(field, cause, [field], offset=offset, drift=drift)


def _begins_at_rest(profile: FieldProfile) -> bool:
    return bool(profile.spreads[0] < _AT_REST * profile.spread)
