"""All that a plugin may import. What loads a heavy library is in the modules beside this one."""

from avatar.data import Block, Dataset, Field, Geometry, Grid, Mesh, Tile, Window, describe_steps
from avatar.data.cache import Cache
from avatar.data.elements import ElementDataset
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError, advice, blaming, counted, listing
from avatar.features import Change, Evaluator, Frame, Operator, Survey, Term, describe, operator
from avatar.features.overall import Extremes, Median, NearbySummary, Summary, TermSummary
from avatar.features.terms import argument_text
from avatar.files import Outputs, home
from avatar.labels import DONT_KNOW, UNPAINTED, Levels
from avatar.registry import Annotation, FeatureFamily, Reader, SelectionTool, Writer, open_dataset
from avatar.threads import cached_once

__all__ = [
    "DONT_KNOW",
    "UNPAINTED",
    "Annotation",
    "ArrayDataset",
    "AvatarError",
    "Block",
    "Cache",
    "Change",
    "Dataset",
    "ElementDataset",
    "Evaluator",
    "Extremes",
    "FeatureFamily",
    "Field",
    "Frame",
    "Geometry",
    "Grid",
    "Levels",
    "Median",
    "Mesh",
    "NearbySummary",
    "Operator",
    "Outputs",
    "Reader",
    "SelectionTool",
    "Summary",
    "Survey",
    "Term",
    "TermSummary",
    "Tile",
    "Window",
    "Writer",
    "advice",
    "argument_text",
    "blaming",
    "cached_once",
    "counted",
    "describe",
    "describe_steps",
    "home",
    "listing",
    "open_dataset",
    "operator",
]
