"""The one way into the store, for a voice that is recorded, read from files or imported."""

import numpy as np

from edgeidx.audio.levels import CLIPPED_SHARE, clipped_samples
from edgeidx.enrolment.fingerprint import COPY_LIKENESS, fingerprint, likeness
from edgeidx.enrolment.fitness import check_enrolment
from edgeidx.errors import VoiceError
from edgeidx.models.model import Model
from edgeidx.voices.store import Voice, VoiceStore, name_key


def _check_unique(voice: Voice, store: VoiceStore) -> None:
    """Two names for one recording would match equally well, so neither would ever be given."""
    own = fingerprint(voice.samples)
    for _, other in store.voices(complain=lambda _: None):
        if name_key(other.name) == name_key(voice.name):
            continue
        # A very noisy recording has almost no fingerprint.
        if np.array_equal(other.pcm, voice.pcm) or likeness(own, fingerprint(other.samples)) >= COPY_LIKENESS:
            raise VoiceError(
                f"this recording is already enrolled as {other.name!r}; if that is wrong, `edgeidx forget` it first"
            )


def admit(voice: Voice, store: VoiceStore, model: Model) -> float:
    """Stores a voice that is fit to enrol, and returns its seconds of speech. Any other leaves the store as it was."""
    clipped = clipped_samples(voice.samples) / max(len(voice.pcm), 1)
    if clipped > CLIPPED_SHARE:
        raise VoiceError(f"the recording is clipping ({clipped:.1%} of it); lower the gain or move back, and try again")
    seconds = check_enrolment(voice.samples, model)
    _check_unique(voice, store)
    store.save(voice)
    return seconds
