"""Several channels to one, in a way that a miswired or broken channel cannot silence."""

import numpy as np

# Of a channel's correlation with the loudest. Between the two, its polarity stays as it was judged.
INVERTED_BELOW = -0.7
UPRIGHT_ABOVE = 0.1
# Polarity is judged soon after the first sound, and then ever more rarely.
FIRST_WINDOW_SECONDS = 0.05
LONGEST_WINDOW_SECONDS = 2.0
# The weight of all earlier windows against the latest.
MEMORY = 0.3
# A correlation needs no more samples than this in a second.
PROBE_RATE = 800


class Mixer:
    """The mean of the channels that hold numbers, with inverted ones put right, however the audio is cut."""

    def __init__(self, rate: int, channels: int) -> None:
        self._stride = max(int(rate) // PROBE_RATE, 1)
        self._signs = np.ones(channels, np.float32)
        self._covariance = np.zeros((channels, channels))
        # The window that is being gathered: its length, how much of it has come, and every `_stride`th frame.
        self._window = round(FIRST_WINDOW_SECONDS * rate)
        self._longest_window = round(LONGEST_WINDOW_SECONDS * rate)
        self._filled = 0
        self._probes: list[np.ndarray] = []

    def _judge_polarity(self) -> None:
        probes = np.nan_to_num(np.concatenate(self._probes), posinf=0, neginf=0)
        self._probes.clear()
        self._filled = 0
        if not probes.any():  # a muted input stays so for hours, with the window at its shortest
            return
        self._covariance = MEMORY * self._covariance + np.cov(probes.T)
        powers = self._covariance.diagonal()
        if not powers.any():
            return
        self._window = min(2 * self._window, self._longest_window)
        loudest = powers.argmax()
        correlations = self._covariance[loudest] / np.sqrt(powers * powers[loudest])
        limits = np.where(self._signs == self._signs[loudest], INVERTED_BELOW, UPRIGHT_ABOVE)
        is_inverted = correlations < limits
        self._signs = np.where(is_inverted == is_inverted[0], np.float32(1), np.float32(-1))

    def _mean(self, frames: np.ndarray) -> np.ndarray:
        mixed = frames @ (self._signs / len(self._signs))
        if np.isfinite(mixed @ mixed):
            return mixed
        is_number = np.isfinite(frames)
        rescued = np.where(is_number, frames, 0) @ self._signs / is_number.sum(axis=1, dtype=np.float32)
        return np.where(np.isfinite(mixed), mixed, rescued)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """(frames, channels) to (frames,). Where no channel holds a number, nor does the result."""
        if len(self._signs) == 1:
            return frames[:, 0]
        mixed = np.empty(len(frames), np.float32)
        start = 0
        with np.errstate(all="ignore"):
            while start < len(frames):
                span = frames[start : start + self._window - self._filled]
                mixed[start : start + len(span)] = self._mean(span)
                self._probes.append(span[-self._filled % self._stride :: self._stride].copy())
                self._filled += len(span)
                start += len(span)
                if self._filled == self._window:
                    self._judge_polarity()
        return mixed
