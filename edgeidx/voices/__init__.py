"""Known voices: their store, the gallery that matches them, and MCE."""
