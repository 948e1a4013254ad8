"""Labels that were made elsewhere: in a file, in a variable of the data, or by a condition.

Each function returns a stroke and the steps that count as reviewed, ready for `Labels.add`.
"""

from avatar.labels.importing.conditions import from_condition
from avatar.labels.importing.files import from_file
from avatar.labels.importing.ids import from_ids
from avatar.labels.importing.variables import from_variable, levels_of_field

__all__ = ["from_condition", "from_file", "from_ids", "from_variable", "levels_of_field"]
