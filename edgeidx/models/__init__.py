"""Models of voices: the background model, and speakers adapted from it."""
