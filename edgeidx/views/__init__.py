"""Events and indexes as people and other programs read them."""
