"""An avatar as text that a person can edit, or type from nothing: a rule a line."""

from avatar.rules.editable.elements import joined_on_elements
from avatar.rules.editable.models import read_rules, rules_text

__all__ = ["joined_on_elements", "read_rules", "rules_text"]
