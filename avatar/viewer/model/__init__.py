"""What the viewer knows and does, with no GUI and no drawing."""
