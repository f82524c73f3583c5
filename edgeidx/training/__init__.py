"""The recipe for the model. It needs the `train` extra."""
