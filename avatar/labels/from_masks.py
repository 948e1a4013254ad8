"""The former name of `avatar.labels.importing.masks`, until its importers have moved."""

from avatar.labels.importing.masks import from_masks

__all__ = ["from_masks"]
