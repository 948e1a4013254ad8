"""From an avatar and datasets to results on disk."""
