"""Tries the few settings that depend on a room, one at a time."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from edgeidx.config.settings import Config
from edgeidx.evaluation.examples import Example
from edgeidx.evaluation.replay import index_of, replay
from edgeidx.evaluation.scoring import compare, within
from edgeidx.models.model import Model

CHOICES: dict[tuple[str, str], tuple[Any, ...]] = {
    ("tracker", "same_voice"): (0.69, 0.75, 0.78, 0.81, 0.84, 0.87, 0.93),
    ("speech", "threshold"): (0.5, 0.7, 0.85, 0.96, 0.99),
    ("speech", "pause_seconds"): (0.2, 0.5, 1.0),
    ("tracker", "overlap"): (True, False),
}
ROUNDS = 2
# In points of error. The tracker's result moves by a few tenths under any small change, so less means nothing.
LEAST_GAIN = 0.5


def error(examples: list[Example], model: Model, config: Config, held_out: bool) -> float:
    """Of the live index, in %. The tracker hears each recording from its start, as it would a meeting."""
    speech = errors = 0
    for example in examples:
        found = index_of(replay(example.evidence, config, model), live=True)
        scored = example.scored(held_out)
        result = compare(within(example.truth, scored), within(found, scored))
        speech, errors = speech + result.speech, errors + result.errors
    return 100 * errors / speech


def _with(config: Config, section: str, key: str, value: Any) -> Config:
    return replace(config, **{section: replace(getattr(config, section), **{key: value})})


def _searched(config: Config) -> tuple[Any, ...]:
    return tuple(getattr(getattr(config, section), key) for section, key in CHOICES)


def changes(before: Config, after: Config) -> dict[str, dict[str, Any]]:
    """Among the settings that are searched."""
    changed: dict[str, dict[str, Any]] = {}
    for section, key in CHOICES:
        if (value := getattr(getattr(after, section), key)) != getattr(getattr(before, section), key):
            changed.setdefault(section, {})[key] = value
    return changed


def search(start: Config, errors: Callable[[list[Config]], list[float]]) -> tuple[Config, tuple[float, float]]:
    """The best config, and the errors of the first and of that one."""
    best = start
    known = {_searched(start): errors([start])[0]}
    for (section, key), values in list(CHOICES.items()) * ROUNDS:
        candidates = [_with(best, section, key, value) for value in values]
        if fresh := [each for each in candidates if _searched(each) not in known]:
            known.update(zip(map(_searched, fresh), errors(fresh), strict=True))
        leader = min(candidates, key=lambda each: known[_searched(each)])
        if known[_searched(leader)] <= known[_searched(best)] - LEAST_GAIN:
            best = leader
    return best, (known[_searched(start)], known[_searched(best)])
