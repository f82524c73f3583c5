"""The files that people give and get: indexes and labels."""
