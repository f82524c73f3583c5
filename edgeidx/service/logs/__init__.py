"""The meeting log: each meeting's revised index, on disk for a limited time."""
