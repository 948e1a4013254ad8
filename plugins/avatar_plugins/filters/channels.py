"""Which quantities of an image or volume the filters are proposed for."""

import numpy as np

from avatar.plugin import AvatarError, Frame, Survey, Term


def image(frame: Frame, term: Term, dimension: int | None = None) -> np.ndarray:
    """The term in the shape of the window, for a filter that needs a grid."""
    if not frame.geometry.shape or dimension not in (None, frame.geometry.dimension):
        suited = "images" if dimension else "images and volumes"
        raise AvatarError(f"{frame.dataset.path}: this filter of {term} is only for {suited}")
    return frame.image(term).astype(np.float32, copy=False)


def raised(frame: Frame, term: Term, power: int) -> np.ndarray:
    """The image or its square in doubles, since the moments in a variance nearly cancel."""
    values = image(frame, term)
    return values.astype(float) if power == 1 else np.square(values, dtype=float)


def rgb(survey: Survey) -> tuple[Term, ...]:
    colours = tuple(map(Term, ("red", "green", "blue")))
    return colours if set(colours) <= set(survey.scalars) else ()


def channels(survey: Survey, most: int) -> list[Term]:
    """At most `most` quantities, the chief one first; none unless the data is a grid."""
    if not survey.geometry.shape:
        return []
    if not (colours := rgb(survey)):
        return survey.leading(most)
    derived = [term for term in survey.quantities if term not in survey.scalars] or list(colours)
    return [*derived, *(term for term in survey.scalars if term not in colours)][:most]


def texture_channels(survey: Survey, most: int = 1) -> list[Term]:
    """The quantities whose texture is measured, on images only."""
    return channels(survey, most) if survey.geometry.dimension == 2 else []


def spaced(terms: list[Term], most: int) -> list[Term]:
    """An even choice, since neighbouring bands are the most alike."""
    picks = np.linspace(0, len(terms) - 1, min(most, len(terms))).round().astype(int)
    return [terms[pick] for pick in picks]
