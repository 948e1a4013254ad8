"""Items that occur together, or one after another."""
