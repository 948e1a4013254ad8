"""What the learner knows of a feature besides its values."""

from typing import NamedTuple

from avatar.features import Change
from avatar.learning import tuning


class Candidate(NamedTuple):
    cost: float  # nanoseconds per site
    floor: float  # smaller magnitudes are round-off
    altered_by: Change  # the differences between runs that change its values
    optional: str  # its family, if that has to prove itself

    @property
    def fragility(self) -> float:
        """The log odds against it, where another feature explains the labels as well."""
        return sum(tuning.FRAGILITY[change] for change in self.altered_by)

    @property
    def price(self) -> float:
        """What it must gain in log-likelihood to enter the rules."""
        extras = tuning.COST_PRICE * self.cost + tuning.FRAGILITY_PRICE * self.fragility
        return tuning.FEATURE_PRICE + extras
