"""What a search found: its store, regions through time, queries and tables."""
