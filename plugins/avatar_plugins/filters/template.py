"""After template matching: how far a window's histogram is from that of painted patches."""

import numpy as np

from avatar.plugin import AvatarError, FeatureFamily, Frame, Survey, Term, argument_text
from avatar_plugins.filters import windows
from avatar_plugins.filters.channels import image, texture_channels
from avatar_plugins.filters.painted import painted_patches, rounded_quantiles

_BINS = 5  # of a proposed template
_MAX_BINS = 64
_MAX_TEMPLATES = 12


def _numbers(text: str) -> np.ndarray:
    return np.array(text.split(), np.float32)


def _bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many edges lie at or below each value; -1 where it is missing."""
    bins = -np.isnan(values).astype(np.int16)
    for edge in edges:
        bins += values >= edge
    return bins


@windows.windowed(
    "difference of {0} within {1} px from the histogram {3}", cost=7, takes=("text", "text")
)
def template_distance(frame: Frame, term: Term, side: int, edges: str, counts: str) -> np.ndarray:
    """The share of the window that would have to change bins: from 0 to 1."""
    cuts = _numbers(edges)
    template = _numbers(counts)
    if not len(cuts) + 1 == len(template) <= _MAX_BINS:
        raise AvatarError(f"a template has up to {_MAX_BINS} counts, and one edge fewer")
    shares = frame.shared(
        ("histograms", term, side, edges),
        lambda: windows.histograms(_bins(image(frame, term, 2), cuts), len(template), side),
    )
    return np.asarray(sum(abs(shares - (template / template.sum())[:, None, None])) / 2)


def _templates(channel: Term, patches: np.ndarray, levels: np.ndarray) -> list[Term]:
    """Two per level: the mean histograms of its lower and its higher patches."""
    if not (known := patches[np.isfinite(patches)]).size:
        return []
    cuts = rounded_quantiles(known, np.arange(1, _BINS) / _BINS)
    edges = " ".join(dict.fromkeys(map(argument_text, cuts)))
    bins = _bins(patches, _numbers(edges))
    terms = []
    for level in np.unique(levels)[::-1]:
        of_level = bins[levels == level]
        ascending = np.argsort(of_level.mean(axis=(1, 2)), kind="stable")
        for half in np.array_split(of_level[ascending], 2):
            if (counts := np.bincount(half[half >= 0], minlength=len(edges.split()) + 1)).any():
                percents = " ".join(f"{share:.0f}" for share in 100 * counts / counts.sum())
                terms.append(Term("template_distance", (channel, windows.SIDE, edges, percents)))
    return terms


class Template(FeatureFamily):
    """Texture as the likeness of a window's histogram to those of painted patches."""

    operators = (template_distance,)
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        channels = texture_channels(survey, 3)
        patches, levels = painted_patches(survey, channels, int(windows.SIDE))
        terms = []
        for channel, channel_patches in zip(channels, patches, strict=True):
            terms += _templates(channel, channel_patches, levels)
        return list(dict.fromkeys(terms))[:_MAX_TEMPLATES]
