"""The jobs that the command, the viewer and Python share: label, train, apply, evaluate."""
