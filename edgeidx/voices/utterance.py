"""One person's speech, in the form that known voices are matched in."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.jit import steady
from edgeidx.kernels.tdnn import VoiceNetwork, embed, voice_network
from edgeidx.models.features import cepstra, cepstral_transform
from edgeidx.models.model import Model
from edgeidx.timing import DELAY_TICKS, FRAME_SECONDS, STEP_FRAMES, STEP_TICKS

# The recognition network was trained on stretches up to this long, each less its own mean spectrum.
CHUNK_FRAMES = 300


class Utterance(NamedTuple):
    # (networks, size): CAM++'s, or else the recognition network's and the voice network's. Two utterances' add up.
    embeddings: np.ndarray
    seconds: float
    frames: np.ndarray  # (frames, columns) of cepstra, for the GMMs


class UtteranceEncoder:
    """It holds the networks' buffers, so each thread needs its own."""

    def __init__(self, model: Model) -> None:
        self._features = model.features
        self._transform = cepstral_transform(model.features)
        self._recognition = voice_network(model.packed_recognition)
        self._voice = voice_network(model.packed_voice)
        self._embed = steady(embed)  # the recognition network is the voice network, trained further
        self._size = model.voice_size
        self._large = model.large

    def _direction(self, network: VoiceNetwork, mel: np.ndarray) -> np.ndarray:
        frames = np.pad(mel, ((0, -len(mel) % STEP_FRAMES), (0, 0)), "wrap")
        steps = np.ascontiguousarray(frames, np.float32).reshape(-1, STEP_FRAMES, mel.shape[1])
        ticks = np.empty((len(steps), STEP_TICKS, self._size), np.float32)
        for step, out in zip(steps, ticks, strict=True):
            self._embed(network, step, out)
        # The first ticks' windows still reach into whatever the network heard before.
        vector = ticks.reshape(-1, self._size)[2 * DELAY_TICKS :].sum(axis=0)
        return vector / (np.linalg.norm(vector) + 1e-9)

    def _embeddings(self, spectra: np.ndarray) -> np.ndarray:
        mel = spectra[:, : self._features.mel_bands]
        if self._large:
            return self._large.embedder.embed(spectra[:, self._features.mel_bands :])[None]
        return np.array([self._direction(self._recognition, mel - mel.mean(axis=0)), self._direction(self._voice, mel)])

    def __call__(self, spectra: np.ndarray) -> Utterance:
        """`spectra` is (frames, bands) as `speech_in` gives them: half a second or more, with the pauses left out."""
        chunks = np.array_split(spectra, max(round(len(spectra) / CHUNK_FRAMES), 1))
        embeddings = np.array([self._embeddings(chunk) * len(chunk) for chunk in chunks], np.float64).sum(axis=0)
        frames = cepstra(spectra[:, : self._features.mel_bands], self._features, self._transform)
        return Utterance(embeddings, len(spectra) * FRAME_SECONDS, frames)
