"""The former names of `avatar.findings.stored`, until all their importers have moved."""

from avatar.findings.stored import StoredResult as Result
from avatar.findings.stored import stored_results as results

__all__ = ["Result", "results"]
