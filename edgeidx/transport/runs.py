"""Tells a room that has restarted from two daemons that publish under one name, as cloned boxes do."""

# A rival that has been silent for so long has stopped, or has been renamed.
CLASH_SECONDS = 60.0
# Twice the longest time between two heartbeats.
FORGET_SECONDS = 1200.0


def clash_message(room: str) -> str:
    return f"more than one daemon publishes as the room {room!r}; give each its own [publish] room"


class Runs:
    """The runs that have been heard under one room's name. `current` is the latest to begin, while it lives."""

    def __init__(self) -> None:
        self.current: str | None = None
        self.heard_at: dict[str, float] = {}
        self._clash_until = float("-inf")

    def note(self, run: str, now: float) -> bool:
        """Take note of an event. True while there is a clash: a run has been heard after a later one began."""
        if run not in self.heard_at:
            self.heard_at = {each: at for each, at in self.heard_at.items() if at > now - FORGET_SECONDS}
            self.current = run
        elif run != self.current:
            if self.heard_at[self.current or ""] > now - CLASH_SECONDS:
                self._clash_until = now + CLASH_SECONDS
            else:
                self.current = run
                self._clash_until = now
        self.heard_at[run] = now
        return now < self._clash_until
