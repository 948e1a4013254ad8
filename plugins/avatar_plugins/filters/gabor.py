"""The smoothed magnitude of oriented band-pass filters, one octave wide."""

import math

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.filters import pyramid, stencils
from avatar_plugins.filters.arguments import DIRECTIONS
from avatar_plugins.filters.channels import image, texture_channels

_OCTAVE = 3 * math.sqrt(math.log(2) / 2) / math.pi  # the envelope's sigma, in wavelengths


def _plan(wavelength: float) -> tuple[int, np.ndarray]:
    """How far the image can shrink, with a wave still four cells long; and the envelope there."""
    factor = min(pyramid.shrinkage(wavelength / 2), 32)
    return factor, stencils.gaussian(_OCTAVE * wavelength / factor)


def _reach(_: Term, wavelength: float, __: float) -> int:
    factor, envelope = _plan(wavelength)
    return 3 * (len(envelope) // 2) * factor + pyramid.margin(factor)


@operator(
    "strength of waves in {0}, {1} px long and running at {2}°",
    takes=("scalar", "number", "number"),
    halo=_reach,
    cost=lambda _, wavelength, __: 2 + 22 / _plan(wavelength)[0] ** 2,
)
def gabor(frame: Frame, term: Term, wavelength: float, angle: float) -> np.ndarray:
    (factor, envelope) = _plan(wavelength)
    source = image(frame, term, dimension=2)

    def detail() -> np.ndarray:
        """Without the local mean, which would leak through; and flat where data is missing."""
        values = pyramid.shrunk(frame, term, lambda: source, factor)
        values = values - stencils.average(values, envelope)
        return np.where(np.isfinite(values), values, 0)

    values = frame.shared(("detail", term, wavelength), detail)
    phase = 2j * np.pi * factor / wavelength * (np.arange(len(envelope)) - len(envelope) // 2)
    down = envelope * np.exp(-phase * math.sin(math.radians(angle)))
    across = envelope * np.exp(phase * math.cos(math.radians(angle)))
    even, odd = (stencils.correlate(values, part, 0) for part in (down.real, down.imag))
    real = stencils.correlate(even, across.real, 1) - stencils.correlate(odd, across.imag, 1)
    imaginary = stencils.correlate(even, across.imag, 1) + stencils.correlate(odd, across.real, 1)
    strength = stencils.average(np.sqrt(real**2 + imaginary**2), envelope)
    return stencils.enlarge(strength, factor, frame.geometry.shape)


class Gabor(FeatureFamily):
    """Texture as the strength of waves of three lengths in four directions."""

    operators = (gabor,)
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        return [
            Term("gabor", (channel, wavelength, angle))
            for channel in texture_channels(survey)
            for wavelength in (4.0, 8.0, 16.0)
            for angle in DIRECTIONS
        ]
