"""The model file and its parts: the UBM, speakers adapted from it, and the tracker's constants."""
