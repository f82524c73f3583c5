"""Keeps voices that come out of the room's loudspeaker from becoming people in the room."""

import numpy as np

from edgeidx.config.settings import Speech
from edgeidx.indexing.listener import Ear, Listener, block_speech
from edgeidx.kernels.echo import new_echo, weigh_echo
from edgeidx.kernels.jit import steady
from edgeidx.models.model import Model
from edgeidx.timing import DELAY_TICKS, STEP_TICKS

# A remote voice may still ring in the room for this long after it has stopped.
RINGING_TICKS = 15
# A command comes a moment after the voice that prompted it, and before those ticks are settled.
BACKDATED_TICKS = 10
# Shares of the bands: filled by echo, for a tick to be unfit to learn from; and holding another sound, on
# average over a few ticks, for someone in the room to be talking too.
ECHO_SHARE, OTHER_SHARE, OTHER_TICKS = 0.5, 0.15, 5
_LONG_AGO = 10**9


class Loudspeaker:
    """Either hears the loudspeaker's own signal, or is `told` when it talks."""

    def __init__(self, model: Model, listener: Listener) -> None:
        self._model, self._listener, ticks = model, listener, len(listener.activity)
        self._reference: Ear | None = None
        self._echo, self._weigh = new_echo(model.features.mel_bands), steady(weigh_echo)
        self._shares = np.zeros((ticks, 2), np.float32)
        self._since_told = np.full(ticks, _LONG_AGO)
        self._remote = np.zeros(RINGING_TICKS + ticks, bool)
        self.told = False

    def _from_reference(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which ticks may hold echo, and in which someone in the room talks all the same."""
        reference = self._reference = self._reference or Ear(self._model, Speech())
        reference.hear(samples)
        self._shares[:-STEP_TICKS] = self._shares[STEP_TICKS:]
        self._weigh(self._listener.step_mel, reference.step_mel, self._echo, self._shares[-STEP_TICKS:])
        self._remote[:-STEP_TICKS] = self._remote[STEP_TICKS:]
        self._remote[RINGING_TICKS:] = reference.activity[:, 0] < 0.5
        ringing = np.convolve(self._remote, np.ones(RINGING_TICKS + 1), "valid") > 0
        other = np.convolve(self._shares[:, 1], np.ones(OTHER_TICKS) / OTHER_TICKS, "same") > OTHER_SHARE
        return ringing | (self._shares[:, 0] > ECHO_SHARE), other

    def _from_commands(self) -> np.ndarray:
        ages = self._since_told
        ages[:] = np.concatenate([ages[STEP_TICKS:], ages[-1] + np.arange(1, STEP_TICKS + 1)])
        if self.told:
            ages[-STEP_TICKS - BACKDATED_TICKS :] = 0
        return ages <= RINGING_TICKS

    def step(self, reference: np.ndarray | None) -> np.ndarray:
        """Take the loudspeaker out of the listener's activity. Returns which ticks of the block are remote speech."""
        activity = self._listener.activity
        tainted, local = self._from_commands(), np.zeros(len(activity), bool)
        remote = block_speech(activity) & tainted[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS]
        if reference is not None:
            echoing, local = self._from_reference(reference)
            tainted |= echoing
            remote = self._remote[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS]
        # The second talker that the network hears over the loudspeaker is the loudspeaker.
        activity[tainted, 1], activity[tainted, 2] = 1 - activity[tainted, 0], 0
        activity[tainted & ~local] = 1, 0, 0
        self._listener.evidence.clean[0] = not tainted[-STEP_TICKS - DELAY_TICKS :].any()
        return remote


class RemoteTurns:
    """Joins ticks of remote speech into turns."""

    SHORTEST_TICKS, PAUSE_TICKS = 6, 20

    def __init__(self) -> None:
        self.start = self.end = self._spoken = 0

    @property
    def talking(self) -> bool:
        return self._spoken >= self.SHORTEST_TICKS

    def take(self, remote: np.ndarray, now: int) -> None:
        """`remote` is the block that ends at tick `now`."""
        ticks = (now - len(remote) + np.flatnonzero(remote)).tolist()
        if ticks:
            self.start, self.end = self.start if self._spoken else ticks[0], ticks[-1] + 1
            self._spoken += len(ticks)
        elif now - self.end > self.PAUSE_TICKS:
            self._spoken = 0
