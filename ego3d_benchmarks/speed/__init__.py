"""`ego3d bench`: speed beside the same models, run the stock way."""
