"""Linear relations that hold in a subset of the sites."""
