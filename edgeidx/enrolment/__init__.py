"""Taking a person's speech in, and judging whether it may become a known voice."""
