"""Fu and Zhang's change detection: GLR on a coarse grid, then a localized search around each hit."""

import numpy as np

from edgeidx.config.settings import Paper
from edgeidx.kernels.glr import glr, glr_plan
from edgeidx.timing import FRAME_SECONDS


class ChangeDetector:
    """Watches a growing run of speech frames. Positions count from the start of that run."""

    def __init__(self, settings: Paper, features: int) -> None:
        self.window = round(settings.window_seconds / FRAME_SECONDS)
        self._fine_step = round(settings.fine_step_seconds / FRAME_SECONDS)
        self._threshold = settings.change_threshold
        self._plan = glr_plan(2 * self.window, features, settings.em_iterations, settings.correlation)
        self._next = self.window

    def distance(self, left: np.ndarray, right: np.ndarray) -> float:
        """GLR between two runs, on as many frames of each, as its scale depends on their proportions."""
        count = min(len(left), len(right), self.window)
        sides = [side[np.linspace(0, len(side) - 1, count).astype(int)] for side in (left, right)]
        return glr(np.concatenate(sides), count, self._plan)

    def _at(self, frames: np.ndarray, position: int) -> float:
        reach = min(self.window, position)
        return glr(frames[position - reach : position + reach], reach, self._plan)

    def find(self, frames: np.ndarray) -> int | None:
        """A change, if one can now be placed. The caller then drops the frames before it."""
        half = self.window // 2
        while self._next + half + self.window <= len(frames):
            coarse, self._next = self._next, self._next + self.window
            if self._at(frames, coarse) > self._threshold:
                near = range(max(coarse - half, half), coarse + half + 1, self._fine_step)
                return max(near, key=lambda position: self._at(frames, position))
        return None

    def restart(self) -> None:
        self._next = self.window
