"""Who has which name in a meeting. No name is given or withdrawn anywhere else."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from edgeidx.names import name_key
from edgeidx.voices.gallery import Match

# A recognised name stays until its score falls this far below the threshold.
HYSTERESIS = 0.1


class Naming(NamedTuple):
    name: str | None = None
    given: bool = False  # by a command, which outranks a known voice even if it left the speaker unnamed


@dataclass
class Names:
    """Speakers are the tracker's numbers. Each method that changes names returns the speakers whom it renamed."""

    _namings: dict[int, Naming] = field(default_factory=dict)
    _enrolled: set[str] = field(default_factory=set)  # the keys of the known voices' names

    def of(self, number: int) -> str | None:
        return self.naming_of(number).name

    def naming_of(self, number: int) -> Naming:
        return self._namings.get(number, Naming())

    def current(self) -> dict[int, str]:
        return {number: naming.name for number, naming in self._namings.items() if naming.name}

    def people(self) -> dict[int, str]:
        """For each named speaker, a key that they share only with those who are the same person."""
        return {number: name_key(name) for number, name in self.current().items()}

    def holders(self, name: str) -> list[int]:
        return [number for number, key in self.people().items() if key == name_key(name)]

    def _set(self, number: int, naming: Naming) -> list[int]:
        renamed = [number] if naming.name != self.of(number) else []
        self._namings[number] = naming
        return renamed

    def _clear(self, numbers: Iterable[int]) -> list[int]:
        return [renamed for number in list(numbers) for renamed in self._set(number, Naming())]

    def assign(self, number: int, naming: Naming) -> list[int]:
        """Whoever had this name loses it."""
        others = set(self.holders(naming.name)) - {number} if naming.name else ()
        return self._clear(others) + self._set(number, naming)

    def recognise(self, number: int, match: Match, threshold: float) -> list[int]:
        """A wrong name is worse than none, and a name that was given to someone else is theirs."""
        if self.naming_of(number).given:
            return []
        still_fits = match.name == self.of(number) and match.score >= threshold - HYSTERESIS
        is_taken = any(self._namings[holder].given for holder in self.holders(match.name))
        return self._set(number, Naming(match.name if (match.sure or still_fits) and not is_taken else None))

    def inherit(self, absorbed: int, survivor: int | None) -> list[int]:
        """The absorbed speaker's name passes on, unless the survivor has as good a claim to their own."""
        naming = self._namings.pop(absorbed, Naming())
        if survivor is None or not naming.name:
            return []
        own = self.naming_of(survivor)
        return self._set(survivor, naming) if (naming.given, True) > (own.given, bool(own.name)) else []

    def withdraw(self, name: str) -> list[int]:
        return self._clear(self.holders(name))

    def withdraw_all(self) -> list[int]:
        return self._clear(self._namings)

    def enrol(self, names: Iterable[str]) -> set[str]:
        """These are the known voices now. Returns the names to withdraw: of those who were known, and are not."""
        before, self._enrolled = self._enrolled, set(map(name_key, names))
        return before - self._enrolled
