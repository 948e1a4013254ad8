"""For writers that show more of a result than its levels.

A writer's annotation of the kind `saliency` is a `StoredResult`, unless the writer streams.
"""

from avatar.findings.explaining import tested_text, words_at
from avatar.findings.filters import level_words
from avatar.findings.metrics import Confusion
from avatar.findings.overview import (
    has_background,
    headline,
    labelled_at,
    percent,
    region_summary,
    rounded_position,
    searched,
    step_noun,
    top_regions,
)
from avatar.findings.regions import Region, ranks_at, steps_at_once
from avatar.findings.stored import StoredResult
from avatar.findings.table import run_row
from avatar.mining.kinds import event_kinds
from avatar.rules import Model
from avatar.rules.provenance import precision_text, trust_text
from avatar.rules.text import condition_text, decision_text

__all__ = [
    "Confusion",
    "Model",
    "Region",
    "StoredResult",
    "condition_text",
    "decision_text",
    "event_kinds",
    "has_background",
    "headline",
    "labelled_at",
    "level_words",
    "percent",
    "precision_text",
    "ranks_at",
    "region_summary",
    "rounded_position",
    "run_row",
    "searched",
    "step_noun",
    "steps_at_once",
    "tested_text",
    "top_regions",
    "trust_text",
    "words_at",
]
