"""Simulated stretches of meetings, with the number of people who speak in each frame."""

import numpy as np
import soxr
from scipy import fft, ndimage, signal

from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE
from edgeidx.training.acoustics import Acoustics, decibels, unit_power
from edgeidx.training.corpus import Clip, Corpus
from edgeidx.training.sounds import SYNTHESIZERS, laugh

SCENE_FRAMES = 2400
_SAMPLES = SCENE_FRAMES * FRAME_SAMPLES
_BINS = _SAMPLES // 2 + 1
_FADE = np.linspace(0, 1, FRAME_SAMPLES, dtype=np.float32)


def _add(track: np.ndarray, start: int, piece: np.ndarray) -> None:
    piece = piece[max(-start, 0) : max(len(track) - start, 0)]
    track[max(start, 0) :][: len(piece)] += piece


def _frame_power(audio: np.ndarray) -> np.ndarray:
    frames = audio.reshape(-1, FRAME_SAMPLES)
    return np.einsum("ij,ij->i", frames, frames) / FRAME_SAMPLES + np.float32(1e-12)


def _apply_gains(audio: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """One gain for each frame, joined by straight lines."""
    ramps = gains[:, None] + np.diff(gains, append=gains[-1])[:, None] * _FADE
    return audio * ramps.ravel().astype(np.float32)


class Scenes:
    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        self._rng, self._acoustics = rng, Acoustics(corpus, rng)
        self._voices = corpus.by_speaker() + [[clip] for clip in corpus.speech if not clip.speaker]
        # Fluent sentences are more like talk than single words are, and acted ones have more range.
        lengths = np.array([np.mean([clip.speech.sum() for clip in clips]) for clips in self._voices])
        weights = np.sqrt(lengths) * [min(len(clips), 25) for clips in self._voices]
        self._shares = np.cumsum(weights / weights.sum())[:-1]
        self._sounds = [make(rng).astype(np.float32) for make in SYNTHESIZERS for _ in range(300)]
        self._sounds += [laugh(self._vowel(corpus), rng).astype(np.float32) for _ in range(500)]

    def _vowel(self, corpus: Corpus) -> np.ndarray:
        """The loudest sixth of a second of a random clip."""
        audio = corpus.speech[self._rng.integers(len(corpus.speech))].audio()
        first = np.convolve(_frame_power(audio), np.ones(16), "valid").argmax()
        return audio[first * FRAME_SAMPLES : (first + 16) * FRAME_SAMPLES]

    def _turns(self, people: int) -> list[tuple[int, int, int]]:
        """Who speaks, from which frame, for how many. The spreads follow those of real meetings."""
        rng, turns = self._rng, []
        holder, end = 0, int(rng.uniform(-200, 300))
        hurry = rng.uniform(-30, 70)
        while end < SCENE_FRAMES:
            person = int(rng.integers(people))
            length = int(np.clip(rng.lognormal(5.2, 0.9), 20, 900))
            gap = rng.lognormal(4.3, 0.8) if person == holder else max(rng.normal(hurry, 100), -0.8 * length)
            start = end + int(gap + (rng.random() < 0.06) * rng.uniform(100, 800))
            turns.append((person, start, length))
            for _ in range(rng.poisson(length / 450) if people > 1 else 0):
                other = (person + int(rng.integers(1, people))) % people
                turns.append((other, start + int(rng.integers(length)), int(np.clip(rng.lognormal(4.0, 0.7), 20, 300))))
            holder, end = person, start + length
        return turns

    def _speak(self, clips: list[Clip], start: int, length: int, track: np.ndarray, active: np.ndarray) -> None:
        """Add one turn. Where it reaches a clip's edge, the breaths and clicks there come along."""
        rng, end = self._rng, start + length
        gain = decibels(rng.normal(-3 if length < 60 else 0, 3))
        while end - start >= 15:
            clip = clips[rng.integers(len(clips))]
            spoken = np.flatnonzero(clip.speech)
            latest = max(spoken[-1] + 1 - (end - start), spoken[0])
            first = rng.choice([spoken[0], latest, rng.integers(spoken[0], latest + 1)])
            last = min(first + end - start, spoken[-1] + 1)
            low = max(first - rng.integers(80), 0) if first == spoken[0] else first
            high = min(last + rng.integers(80), len(clip.speech)) if last > spoken[-1] else last
            offset = start - (first - low)
            if not active[max(offset, 0) : max(offset + high - low, 0)].any():
                level = np.sqrt(_frame_power(clip.audio())[spoken].mean())
                piece = clip.audio(low * FRAME_SAMPLES, high * FRAME_SAMPLES) * (gain / level)
                piece[:FRAME_SAMPLES] *= _FADE
                piece[-FRAME_SAMPLES:] *= _FADE[::-1]
                _add(track, offset * FRAME_SAMPLES, piece)
                _add(active, offset, clip.speech[low:high])
            start += high - first + rng.integers(20)

    def _disturbances(self, count: int) -> np.ndarray:
        rng, track = self._rng, np.zeros(_SAMPLES, np.float32)
        for _ in range(count):
            sound = self._sounds[rng.integers(len(self._sounds))]
            if rng.random() < 0.45:
                sound = self._acoustics.sound()[: int(rng.uniform(0.5, 6) * SAMPLE_RATE)]
                sound = soxr.resample(sound, rng.uniform(0.7, 1.3) * SAMPLE_RATE, SAMPLE_RATE, "QQ")
            loudest = np.sqrt(_frame_power(np.pad(sound, (0, -len(sound) % FRAME_SAMPLES))).max())
            _add(track, int(rng.integers(_SAMPLES)), sound * (decibels(rng.uniform(-28, 6)) / loudest))
        return track

    def _processed(self, audio: np.ndarray, talkers: np.ndarray) -> np.ndarray:
        """What conference microphones do: level the sound, gate it, clip it and mute it."""
        rng = self._rng
        power = _frame_power(audio)
        if rng.random() < 0.3:
            rate = 1 / rng.uniform(15, 150)
            recent = signal.lfilter([rate], [1, rate - 1], power)
            audio = _apply_gains(audio, (recent + 10 ** rng.uniform(-3, -1)) ** -min(rng.uniform(0.2, 0.8), 0.5))
        if rng.random() < 0.25:
            loud = (
                power > min(np.percentile(power, 10) * rng.uniform(2, 8), 0.05) if rng.random() < 0.7 else talkers > 0
            )
            hold = int(rng.integers(1, 20))
            is_open = ndimage.maximum_filter1d(loud, 2 * hold + 1, origin=hold - 1)
            audio = _apply_gains(audio, np.where(is_open, 1, rng.choice([0, 0, 0.01, 0.1])))
        if rng.random() < 0.08:
            first = rng.integers(SCENE_FRAMES)
            last = first + rng.integers(20, 800)
            audio[first * FRAME_SAMPLES : last * FRAME_SAMPLES], talkers[first:last] = 0, 0
        audio = np.clip(audio * decibels(rng.uniform(-58, -12)), -1, 1)
        return np.rint(audio * 32768) / 32768 if rng.random() < 0.7 else audio

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """Audio, and for each frame 0, 1 or 2 for two or more talkers."""
        rng, acoustics = self._rng, self._acoustics
        people = rng.choice([0, 1, 2, 3], p=[0.12, 0.08, 0.4, 0.4])
        turns = self._turns(people) if people else []
        in_a_room = rng.random() < 0.6
        talkers = np.zeros(SCENE_FRAMES, np.int64)
        spectrum = np.zeros(_BINS, np.complex64)
        music_or_machine = rng.random() < (0.25 if people else 0.7)
        tracks = [self._disturbances(rng.poisson(rng.uniform(0, 12)))]
        if music_or_machine:
            tracks[0] += acoustics.background(_SAMPLES, recorded=True) * decibels(-rng.uniform(2 if people else 0, 28))
        for person in range(people):
            clips = self._voices[np.searchsorted(self._shares, rng.random())]
            track, active = np.zeros(_SAMPLES, np.float32), np.zeros(SCENE_FRAMES, bool)
            for _, start, length in (turn for turn in turns if turn[0] == person):
                self._speak(clips, start, length, track, active)
            tracks.append(track * decibels(rng.normal(0, 3.5)))
            talkers += active
        for track in tracks:
            spectrum += fft.rfft(track) * (acoustics.room(_SAMPLES) if in_a_room else 1)
        audio = fft.irfft(spectrum * acoustics.colour(_BINS, 3))
        audio = unit_power(audio) * np.float32(np.sqrt(sum(track @ track for track in tracks) / _SAMPLES))
        audio += acoustics.background(_SAMPLES, recorded=False) * decibels(-rng.uniform(8, 50))
        if rng.random() < 0.13:
            audio = fft.irfft(fft.rfft(audio) * acoustics.band_limit(_BINS))
        return self._processed(audio, talkers), np.minimum(talkers, 2)
