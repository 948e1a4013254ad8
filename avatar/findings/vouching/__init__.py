"""Whether a run is like those that an avatar learned from, and if not, why."""
