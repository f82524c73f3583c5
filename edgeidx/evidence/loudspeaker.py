"""Finds the voices that come out of the room's loudspeaker, so that they do not become people in the room."""

from typing import NamedTuple

import numpy as np

from edgeidx.evidence.echo import new_echo, weigh_echo
from edgeidx.evidence.evidence import block_speech
from edgeidx.evidence.spectrum import Spectrum
from edgeidx.kernels.jit import steady
from edgeidx.kernels.simd import aligned_zeros
from edgeidx.kernels.tdnn import activity_network, detect
from edgeidx.models.model import Model
from edgeidx.timing import BLOCK_TICKS, STEP_TICKS

# A remote voice may still ring in the room for this long after it has stopped.
RINGING_TICKS = 15
# A command comes a moment after the voice that prompted it, and before those ticks are settled.
BACKDATED_TICKS = 10
# Shares of the bands: filled by echo, for a tick to be unfit to learn from; and holding another sound, on
# average over a few ticks, for someone in the room to be talking too.
ECHO_SHARE, OTHER_SHARE, OTHER_TICKS = 0.5, 0.15, 5
_LONG_AGO = 10**9


class EchoMask(NamedTuple):
    echoing: np.ndarray  # (ticks,) the loudspeaker may be heard
    local: np.ndarray  # (ticks,) someone in the room talks all the same
    remote: np.ndarray  # (5,) the far end talks in these ticks of the latest block


class _Reference:
    """Compares the loudspeaker's own signal with what the microphone hears."""

    def __init__(self, model: Model, ticks: int) -> None:
        self._spectrum = Spectrum(model.features)
        self._network = activity_network(model.packed_activity)
        self._activity = aligned_zeros(model.activity_ticks, 3)
        self._echo = new_echo(model.features.mel_bands)
        self._shares = np.zeros((ticks, 2), np.float32)
        self._remote = np.zeros(RINGING_TICKS + ticks, bool)
        self._detect, self._weigh = steady(detect), steady(weigh_echo)

    def process(self, samples: np.ndarray, heard_mel: np.ndarray) -> EchoMask:
        spectrum = self._spectrum
        spectrum.process(samples)
        self._detect(self._network, spectrum.mel, spectrum.levels, self._activity)
        self._shares[:-STEP_TICKS] = self._shares[STEP_TICKS:]
        self._weigh(heard_mel, spectrum.mel, self._echo, self._shares[-STEP_TICKS:])
        self._remote[:-STEP_TICKS] = self._remote[STEP_TICKS:]
        self._remote[-len(self._activity) :] = self._activity[:, 0] < 0.5
        ringing = np.convolve(self._remote, np.ones(RINGING_TICKS + 1), "valid") > 0
        local = np.convolve(self._shares[:, 1], np.ones(OTHER_TICKS) / OTHER_TICKS, "same") > OTHER_SHARE
        return EchoMask(ringing | (self._shares[:, 0] > ECHO_SHARE), local, self._remote[BLOCK_TICKS])


class Loudspeaker:
    """It hears the loudspeaker's own signal, or is told when that talks, or both."""

    def __init__(self, model: Model, ticks: int) -> None:
        self._model = model
        self._reference: _Reference | None = None
        self._since_told = np.full(ticks, _LONG_AGO)

    def _told_ticks(self, is_told: bool) -> np.ndarray:
        ages = self._since_told
        ages[:] = np.concatenate([ages[STEP_TICKS:], ages[-1] + np.arange(1, STEP_TICKS + 1)])
        if is_told:
            ages[-STEP_TICKS - BACKDATED_TICKS :] = 0
        return ages <= RINGING_TICKS

    def process(self, mel: np.ndarray, activity: np.ndarray, reference: np.ndarray | None, is_told: bool) -> EchoMask:
        """From the microphone's `mel` (20, bands) and `activity` (ticks, 3), and the loudspeaker's (3200,) samples."""
        told = self._told_ticks(is_told)
        if reference is None:
            return EchoMask(told, np.zeros_like(told), block_speech(activity) & told[BLOCK_TICKS])
        self._reference = self._reference or _Reference(self._model, len(told))
        mask = self._reference.process(reference, mel)
        return mask._replace(echoing=mask.echoing | told)
