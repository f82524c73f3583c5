"""Fitting the settings to a room, from labelled recordings."""
