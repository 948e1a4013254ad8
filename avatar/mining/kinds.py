"""Kinds of event: regions that fall into clear groups by their size, life or features.

The clustering is divisive and monothetic: each split tests one trait, so that a kind's rule is
exact. A trait is split only where it has distinct groups, so regions that are alike stay one kind.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from avatar.features import Evaluator, operators
from avatar.findings.regions import Region
from avatar.findings.stored import StoredResult
from avatar.learning.induction.thresholds import roundest
from avatar.mining.short_rules import best_cut

#: More would no longer be a summary.
_MOST_KINDS = 6
_MOST_GROUPS_IN_A_TRAIT = 4
#: Fewer regions than this show no groups, so their features are not read.
_LEAST_REGIONS = 4
#: Features that differ by about this share count as the same; and so do sizes and durations.
_BLUR = 0.05
_RATIO_BLUR = 0.15
#: In nats per region. Cutting up a single skewed group gains less than this.
_SKEW_ALLOWANCE = 0.1
#: Beyond so many sites × steps, a feature that needs every step or every site is left out,
#: since it would cost as much as the search did.
_LARGE_RUN = 5_000_000


class Trait(NamedTuple):
    """What regions are compared by, with the words for little and for much of it."""

    name: str
    words: tuple[str, str]
    #: The step of a count or a duration, which is compared by ratio; 0 for a feature.
    unit: float = 0


@dataclass(frozen=True, eq=False)
class Profile:
    """A region, with its value for each trait."""

    region: Region
    traits: tuple[Trait, ...]
    values: np.ndarray
    #: The name of its class, or empty for ordered levels.
    class_name: str
    #: Regions are compared only if they agree in this.
    family: Hashable


@dataclass(frozen=True)
class Kind:
    """Regions that are alike. `number` counts from 1, and `rule` is empty for an only kind."""

    number: int
    name: str
    rule: str
    members: list[Region]
    typical: Region


def event_kinds(result: StoredResult) -> list[Kind]:
    """The kinds among one result's regions, that of its top region first."""
    return kinds_among(profiles_of(result))


def profiles_of(result: StoredResult) -> list[Profile]:
    """Each region's greatest size, its duration, and the avatar's features at its peak."""
    regions = result.regions if result.record.dimension else []
    if not regions:
        return []
    columns: dict[Trait, list[float]] = {
        Trait("sites", ("small", "large"), 1): [max(map(r.size_at, r.steps)) for r in regions]
    }
    times = dict(zip(result.steps, result.times, strict=True))
    if result.record.temporal and len(times) > 1 and (np.diff(result.times) > 0).all():
        interval = float(f"{np.median(np.diff(result.times)):.2g}")
        durations = [times[region.steps[-1]] - times[region.steps[0]] for region in regions]
        columns[Trait("duration", ("brief", "lasting"), interval)] = durations
    if len(regions) >= _LEAST_REGIONS:
        columns |= _features_at_peaks(result, regions)
    traits = tuple(columns)
    element_size = f"{result.dataset.geometry(result.steps[0]).element_size:.1e}"
    family = (result.record.method, element_size)
    return [
        Profile(region, traits, values, _class_name(result, region), family)
        for region, values in zip(regions, np.array(list(columns.values()), float).T, strict=True)
    ]


def kinds_among(profiles: Sequence[Profile]) -> list[Kind]:
    """Cluster regions, which may come from several runs. Kinds follow their first members."""
    families = defaultdict(list)
    for profile in profiles:
        families[profile.family, profile.class_name].append(profile)
    most = max(_MOST_KINDS // max(len(families), 1), 2)
    kinds = [kind for family in families.values() for kind in _cluster(family, most)]
    place = {id(profile.region): index for index, profile in enumerate(profiles)}
    kinds.sort(key=lambda kind: place[id(kind.members[0])])
    return [replace(kind, number=number) for number, kind in enumerate(kinds, 1)]


def kind_columns(profiles: Sequence[Profile]) -> list[dict[str, str | int | bool]]:
    """For each region, what a table says of its kind."""
    cells: dict[int, dict[str, str | int | bool]] = {
        id(region): {
            "kind": kind.number,
            "kind_name": kind.name,
            "kind_rule": kind.rule,
            "typical": region is kind.typical,
        }
        for kind in kinds_among(profiles)
        for region in kind.members
    }
    return [cells[id(profile.region)] for profile in profiles]


def _class_name(result: StoredResult, region: Region) -> str:
    return "" if region.ordered else result.level_names[region.level]


def _features_at_peaks(result: StoredResult, regions: list[Region]) -> dict[Trait, list[float]]:
    recipe = result.model.recipe
    dataset = result.dataset
    terms = recipe.terms
    if dataset.geometry(result.steps[0]).size * len(result.steps) > _LARGE_RUN:
        terms = tuple(
            term
            for term in terms
            if not operators.lookback(term)
            and not any(operators.operator_of(call).whole for call in operators.calls([term]))
        )
    if not terms:
        return {}
    peaks = np.array([region.best.peak for region in regions])
    steps = np.array([region.best.step for region in regions])
    values = np.empty((len(terms), len(regions)))
    evaluator = Evaluator(dataset, replace(recipe, terms=terms), result.record.rename)
    for step, matrix in evaluator.at({step: peaks[steps == step] for step in set(steps.tolist())}):
        values[:, steps == step] = matrix
    return {
        Trait(str(term), (f"low {term}", f"high {term}")): row.tolist()
        for term, row in zip(terms, values, strict=True)
        if np.isfinite(row).all() and not term.is_test
    }


class _Group(NamedTuple):
    members: np.ndarray
    #: For each trait that sets it apart: the bounds above which, and up to which, it lies.
    bounds: dict[int, tuple[float, float]]


def _cluster(profiles: list[Profile], most: int) -> list[Kind]:
    named = [dict(zip((t.name for t in p.traits), p.values, strict=True)) for p in profiles]
    traits = [trait for trait in profiles[0].traits if all(trait.name in row for row in named)]
    values = np.array([[row[trait.name] for row in named] for trait in traits])
    scaled, blurs = map(np.array, zip(*map(_scaled, traits, values, strict=True), strict=True))

    def splits(group: _Group) -> list[tuple[float, int, list[np.ndarray]]]:
        """For each trait: the gain, and the members of each part."""
        found = []
        for trait in range(len(traits)):
            ascending = group.members[np.argsort(scaled[trait, group.members], kind="stable")]
            blur = blurs[trait, ascending].mean()
            gain, cuts = _best_cuts(scaled[trait, ascending], blur, room + 1, len(traits))
            found.append((gain, trait, np.split(ascending, cuts)))
        return found

    groups = [_Group(np.arange(len(profiles)), {})]
    while (room := most - len(groups)) > 0:
        options = [(*split, index) for index, group in enumerate(groups) for split in splits(group)]
        gain, trait, parts, index = max(options, key=lambda option: round(option[0], 6))
        if gain <= 0:
            break
        groups += _divided(groups.pop(index), trait, parts, values[trait])
    return [_kind(group, profiles, traits, scaled) for group in groups]


def _scaled(trait: Trait, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values on a scale that has no units and no long tail; and the variance of their blur."""
    if trait.unit:
        counts = values / trait.unit + 1
        return np.log(counts), _RATIO_BLUR**2 + 1 / (12 * counts**2)
    return np.arcsinh(values / (np.abs(values).mean() or 1)), np.full(len(values), _BLUR**2)


def _best_cuts(
    ascending: np.ndarray, blur: float, most: int, trait_count: int
) -> tuple[float, list[int]]:
    """Where to cut values into groups, and the log-likelihood that this gains, less its price.

    Evenly spread values gain nothing however they are cut, and a bell curve loses.
    """
    count = len(ascending)
    best: tuple[float, list[int]] = (0.0, [])
    cuts: list[int] = []
    for groups in range(2, min(most, _MOST_GROUPS_IN_A_TRAIT, count - 1) + 1):
        _, cut = max(best_cut(ascending, *span) for span in pairwise([0, *cuts, count]))
        cuts = sorted([*cuts, cut])
        parts = np.split(ascending, cuts)
        if not all(map(len, parts)):
            break
        within = sum(part.var() * len(part) for part in parts) / count
        narrowing = math.log((ascending.var() + blur) / (within + blur))
        naming = -sum(len(part) * math.log(len(part) / count) for part in parts)
        price = _SKEW_ALLOWANCE * count + (groups - 1) * math.log(count * trait_count)
        best = max(best, ((count - groups) / 2 * narrowing - naming - price, cuts))
    return best


def _divided(
    group: _Group, trait: int, parts: list[np.ndarray], values: np.ndarray
) -> list[_Group]:
    low, high = group.bounds.get(trait, (-math.inf, math.inf))
    between = [roundest(values[a].max(), values[b].min()) for a, b in pairwise(parts)]
    return [
        _Group(np.sort(part), group.bounds | {trait: bounds})
        for part, bounds in zip(parts, pairwise([low, *between, high]), strict=True)
    ]


def _kind(group: _Group, profiles: list[Profile], traits: list[Trait], scaled: np.ndarray) -> Kind:
    words = [profiles[0].class_name] if profiles[0].class_name else []
    tests = [f"class == {word!r}" for word in words]
    for index, (low, high) in sorted(group.bounds.items()):
        trait = traits[index]
        if low == -math.inf:
            words.append(trait.words[0])
            tests.append(f"{trait.name} <= {high:.8g}")
        elif high == math.inf:
            words.append(trait.words[1])
            tests.append(f"{trait.name} > {low:.8g}")
        else:
            words.append(f"medium {trait.name.replace('sites', 'size')}")
            tests.append(f"{low:.8g} < {trait.name} <= {high:.8g}")
    points = scaled[:, group.members]
    offsets = np.abs(points - np.median(points, axis=1, keepdims=True))
    distances = (offsets / (scaled.std(axis=1, keepdims=True) + _BLUR)).sum(axis=0)
    members = [profiles[member].region for member in group.members]
    typical = members[int(distances.round(6).argmin())]
    return Kind(0, ", ".join(words) or "all alike", " and ".join(tests), members, typical)
