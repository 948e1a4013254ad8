"""A run beside a training run, each known by its background."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.data import Group
from avatar.rules.background import Background, FieldProfile

#: Sizes, intervals or strengths that differ by less than this factor are alike.
ALIKE = 1.5
#: A change of under this share of a field's greatest width in training is not noticed.
NOTICEABLE = 0.02
#: A field that varies this many times as much as in training may be in other units.
LOUDER = 8
#: A field is at rest while it varies by less than this share of the most that it does in training.
AT_REST = 0.1
#: A run is as lively as the training run if its fields typically vary this much, in proportion.
LIVELY = 0.5
#: A run is under way if this share of the fields that began at rest in training have stirred.
_UNDER_WAY = 0.75
#: A component has lost or gained the lead if its variation has changed by this factor.
_TURNED = 2
#: A model and its elements that have both grown or shrunk by this factor suggest another unit.
_RESIZED = 2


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

    @cached_property
    def lacks_its_beginning(self) -> bool:
        """Whether fields that began at rest in training have already stirred at the first step."""
        trained = self.trained.fields
        resting = [name for name in trained if begins_at_rest(trained[name])]
        used = [name for name in resting if name in self.run.fields]
        if self.run.starts_after(self.trained.start_time, self.trained.interval):
            return not (used and all(begins_at_rest(self.run.fields[name]) for name in used))

        def has_stirred(name: str, here: FieldProfile) -> bool:
            return bool(here.spreads[0] > AT_REST * max(here.spread, trained[name].spread))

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
            self.run.fields[name].span / usual / (self.ambient_ratio(name) or 1)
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
        return (now, before) if has_traded and here[now] > LIVELY * there[before] else None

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

    def ambient_ratio(self, field: str) -> float | None:
        """Of a field that starts well clear of 0: its starting level here over that in training."""
        here = self.run.fields[field]
        there = self.trained.fields[field]
        is_clear = all(abs(run.median[0]) > 2 * run.spreads[0] for run in (here, there))
        if not (is_clear and self.has_start) or abs(there.median[0]) < NOTICEABLE * there.spread:
            return None
        ratio = here.median[0] / there.median[0]
        return ratio if ratio > 0 and self.varies_in_step(field, ratio) else None

    def varies_in_step(self, field: str, ratio: float) -> bool:
        """Whether the field's variation has changed with its level, and not stayed as it was."""
        usual = self.trained.fields[field].span
        variation = self.run.fields[field].span / usual if usual else 0
        if not variation or variation * LOUDER < min(ratio, 1):
            return True  # too quiet to tell
        misfit = abs(np.log(variation / ratio))
        return bool(misfit < abs(np.log(variation)) and misfit < np.log(LOUDER))


def ratio_of(value: float, usual: float) -> float:
    """1 if either is unknown."""
    return value / usual if value > 0 and usual > 0 else 1


def is_alike(ratio: float) -> bool:
    return 1 / ALIKE < ratio < ALIKE


def begins_at_rest(profile: FieldProfile) -> bool:
    return bool(profile.spreads[0] < AT_REST * profile.spread)
