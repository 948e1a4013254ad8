"""The feature language: terms such as `mean(strain(DISPL), 2)`, and their evaluation."""

from avatar.features.candidates import propose
from avatar.features.changes import Change
from avatar.features.evaluation import Evaluator
from avatar.features.frame import Frame
from avatar.features.operators import Operator, describe, operator
from avatar.features.recipe import Recipe
from avatar.features.sensitivity import altered_by
from avatar.features.survey import Survey
from avatar.features.terms import Term, parse

__all__ = [
    "Change",
    "Evaluator",
    "Frame",
    "Operator",
    "Recipe",
    "Survey",
    "Term",
    "altered_by",
    "describe",
    "operator",
    "parse",
    "propose",
]
