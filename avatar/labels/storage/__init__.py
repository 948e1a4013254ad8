"""Label files: their records, and which data they belong to."""
