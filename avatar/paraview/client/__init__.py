"""The plugin's side of the pipes. It imports nothing from the rest of Avatar."""
