"""For writers that show more of a result than its levels."""

from avatar.findings.metrics import Confusion
from avatar.findings.overview import (
    block_sets,
    headline,
    region_summary,
    searched,
    step_noun,
    top_regions,
)
from avatar.findings.regions import Region, ranks_at
from avatar.findings.result import Result
from avatar.labels.painting import Painting
from avatar.rules import Model
from avatar.rules.text import condition_text, decision_text, trust_text

__all__ = [
    "Confusion",
    "Model",
    "Painting",
    "Region",
    "Result",
    "block_sets",
    "condition_text",
    "decision_text",
    "headline",
    "ranks_at",
    "region_summary",
    "searched",
    "step_noun",
    "top_regions",
    "trust_text",
]
