"""The rule set, its kernel, its text, and the avatar file."""

from avatar.rules.model import Model
from avatar.rules.ruleset import Condition, Rule, RuleSet

__all__ = ["Condition", "Model", "Rule", "RuleSet"]
