"""How a run's fields differ from those of a training run, apart from any event.

Only the bulk of each field is compared. A run that is merely quieter is left to `strength`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from avatar.features import Term
from avatar.findings.vouching.comparison import (
    AT_REST,
    LIVELY,
    LOUDER,
    NOTICEABLE,
    Comparison,
    begins_at_rest,
    is_alike,
    ratio_of,
)
from avatar.rules.background import Background, FieldProfile

#: A level has moved if the bulk has moved by this share of its width.
_MOVED = 0.5
#: The model moves as a whole if its bulk has gone this many times its own width.
_DRIFTED = 2
#: A field that varies far less than in training may well be at peace, so it takes this much greater
#: factor than `LOUDER` to suggest other units.
_QUIETER = 200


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

    @property
    def conversion(self) -> str | None:
        """The expression that undoes it, if it is as plain as a change of units."""
        if self.drift or (self.offset and self.factor != 1):
            return None
        if self.offset:
            return f"{Term(self.name)}{self.offset:+.6g}"
        return scaled(self.name, self.factor)


def scaled(name: str, factor: float) -> str:
    """Such as `x/25.4`."""
    operation = f"*{rounded(factor)}" if factor >= 1 else f"/{rounded(1 / factor)}"
    return f"{Term(name)}{operation}"


def rounded(number: float) -> str:
    """To three digits, with no exponent for a number such as 1000."""
    return f"{float(f'{number:.3g}'):g}"


def differences_of(pair: Comparison) -> list[Difference]:
    found = []
    if pair.length_ratio != 1:
        cause = (
            f"The model is {rounded(pair.length_ratio)} times as large as in training, as if it "
            "had another unit of length"
        )
        found.append(Difference("x", cause, [], factor=1 / pair.length_ratio))
    for name, fields in pair.quantities.items():
        if difference := _other_units(pair, name, fields):
            found.append(difference)
        else:
            found += filter(None, (_other_level(pair, field) for field in fields))
    return found


def _other_units(pair: Comparison, name: str, fields: list[str]) -> Difference | None:
    here = [pair.run.fields[field] for field in fields]
    there = [pair.trained.fields[field] for field in fields]
    spread = max(profile.spread for profile in here)
    usual = max(profile.spread for profile in there)
    span = max(profile.span for profile in here)
    usual_span = max(profile.span for profile in there)
    if len(fields) == 1 and pair.ambient_ratio(fields[0]) is not None:
        return None  # its level tells more surely
    if pair.length_ratio != 1 and _goes_with_length(pair, fields, ratio_of(span, usual_span)):
        ratio = pair.length_ratio
    elif 0 < LOUDER * usual < spread and LOUDER * usual_span < span:
        ratio = spread / usual
    elif 0 < LOUDER**2 * usual_span < span:  # a local event, though, may well be far stronger
        ratio = span / usual_span
    elif spread * _QUIETER < usual and span * _QUIETER < usual_span:
        if not span:
            return _left_out(pair, name, fields)
        if _is_quiet_as_a_whole(pair, fields):
            return None
        ratio = span / usual_span
    else:
        return None
    cause = (
        f"{name} varies by {rounded(span)} here, against {rounded(usual_span)} in training, "
        "as if it were in other units"
    )
    return Difference(name, cause, fields, factor=1 / ratio)


def _goes_with_length(pair: Comparison, fields: list[str], ratio: float) -> bool:
    """Whether a quantity has changed as the model has. A known motion need only do so roughly."""
    misfit = ratio / pair.length_ratio
    is_nearer = bool(abs(np.log(misfit)) < abs(np.log(ratio)))
    return is_nearer if fields[0] in pair.motions else is_alike(misfit)


def _left_out(pair: Comparison, name: str, fields: list[str]) -> Difference | None:
    """A constant field that always varied in training, in a run that is otherwise as lively."""
    always_varied = any(pair.trained.fields[field].spreads[1:].all() for field in fields)
    others = _liveliness(pair, fields)
    if always_varied and others and np.median(others) >= LIVELY:
        value = pair.run.fields[fields[0]].median[0]
        cause = f"{name} is {value:.6g} throughout, though the other fields vary as in training"
        return Difference(name, cause, fields, is_fatal=True)
    return None


def _is_quiet_as_a_whole(pair: Comparison, fields: Sequence[str]) -> bool:
    if pair.length_ratio != 1:
        return False
    others = _liveliness(pair, fields)
    return bool(others) and max(others) < AT_REST


def _liveliness(pair: Comparison, excepted: Sequence[str]) -> list[float]:
    """For each other field that responds in training, how much it varies here in proportion."""
    trained = pair.trained.fields
    names = [name for name in trained if name not in excepted and begins_at_rest(trained[name])]
    profiles = pair.profiles(names).items()
    return [here.spread / trained[name].spread for name, here in profiles]


def _other_level(pair: Comparison, field: str) -> Difference | None:
    here = pair.run.fields[field]
    there = pair.trained.fields[field]
    least = NOTICEABLE * (there.spread or there.span)
    moves = [here.low[0] - there.low[0], here.high[0] - there.high[0]]
    width = max(here.spreads[0], there.spreads[0])
    is_one_way = moves[0] * moves[1] > 0
    if pair.has_start and is_one_way and min(map(abs, moves)) > max(_MOVED * width, least):
        cause = (
            f"{field} starts at a level of {here.median[0]:.6g} here, against "
            f"{there.median[0]:.6g} in training"
        )
        if ratio := pair.ambient_ratio(field):
            return Difference(field, cause, [field], factor=1 / ratio)
        return Difference(field, cause, [field], offset=there.median[0] - here.median[0])
    return _strayed(pair, field, least) or _drifted(pair, field, least)


def _strayed(pair: Comparison, field: str, least: float) -> Difference | None:
    """For a bulk that mostly lies where the training run's never did."""
    here = pair.run.fields[field]
    there = pair.trained.fields[field]
    lowest = min(there.low)
    highest = max(there.high)
    beyond = np.maximum(np.array(here.low) - highest, lowest - np.array(here.high))
    if np.mean(beyond > least) < 0.5:
        return None
    cause = (
        f"{field} lies around {here.median[int(beyond.argmax())]:.6g} here, against "
        f"{lowest:.6g} to {highest:.6g} in training"
    )
    if not pair.run.interval:
        level = float(np.median(here.median))
        usual = float(np.median(there.median))
        if level * usual > 0 and pair.varies_in_step(field, level / usual):  # as with exposure
            return Difference(field, cause, [field], factor=usual / level)
        return Difference(field, cause, [field], offset=usual - level)
    return _undo_drift(field, cause, here, _usual_medians(pair, field))


def _drifted(pair: Comparison, field: str, least: float) -> Difference | None:
    """For a displacement or a velocity whose bulk has, at some time, left the usual behind."""
    if field not in pair.motions or not (pair.run.interval and pair.trained.interval):
        return None
    here = pair.run.fields[field]
    there = pair.trained.fields[field]
    moments = _training_times(pair, field)
    is_sampled = np.abs(np.subtract.outer(moments, here.times)).min(axis=1) <= pair.run.interval
    medians = np.interp(moments, here.times, here.median)
    widths = np.maximum(np.interp(moments, here.times, here.spreads), there.spreads)
    is_apart = np.abs(medians - there.median) > _DRIFTED * widths + least
    if not (is_sampled & is_apart & (np.abs(medians) > np.abs(there.median))).any():
        return None
    cause = f"{field} shows the model moving as a whole, unlike in training"
    return _undo_drift(field, cause, here, _usual_medians(pair, field))


def _training_times(pair: Comparison, field: str) -> np.ndarray:
    """When the field was sampled in training, on this run's clock."""
    delay = pair.run.start_time - pair.trained.start_time if pair.has_start else 0
    return np.array(pair.trained.fields[field].times) + delay


def _usual_medians(pair: Comparison, field: str) -> np.ndarray:
    """The field's median in training, at the times that it has here."""
    times = pair.run.fields[field].times
    return np.interp(times, _training_times(pair, field), pair.trained.fields[field].median)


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
