"""Features of simulations. None depends on node numbering or on how the model is oriented."""
