"""The engine: samples in, events out."""
