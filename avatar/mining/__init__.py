"""Explaining what was found: relations that hold, patterns that recur, and kinds of event."""
