"""The default tracker's constants. Similarities are cosines between voice vectors; odds are natural logarithms."""

from typing import NamedTuple

import numpy as np

from edgeidx.config.settings import Config
from edgeidx.timing import TICK_SECONDS


class Tuning(NamedTuple):
    eigenvoice_share: float = 0.27  # of a voice vector's squared length; the network has the rest
    speech_threshold: float = 0.96
    edge_share: float = 0.66  # of that threshold, for the ticks on either side of speech
    pause_ticks: float = 25

    # Scoring a block under a speaker.
    sharpness: float = 15.0
    newcomer_similarity: float = 0.34  # below this, a block is more like a newcomer
    tightness_slope: float = 0.35  # a speaker who varies little is held to a higher similarity
    young_seconds: float = 0.2

    # The odds that the speaker is drawn afresh at a block's start, and what adds to them.
    switch_odds: float = -3.9
    pause_odds: float = 3.2
    glr_odds: float = 2.0
    newcomer_prior: float = 0.14  # against 1 for each known speaker, and divided by the square of their number
    newcomer_seconds: float = 0.33  # of sure speech, before a newcomer is shown
    first_speaker_seconds: float = 0.46  # the same in a room where nobody has spoken

    # The odds of a second talker: the activity network's own, plus these.
    overlap_odds: float = -2.3
    overlap_nearby_odds: float = 2.3  # for someone who talks just before or after
    overlap_nearby_blocks: float = 8.8
    overlap_likeness_odds: float = 12.0
    overlap_prior_odds: float = 0.39
    overlap_going_on_odds: float = 0.48

    # Second thoughts.
    revision_sharpness: float = 44.0
    revision_switch_odds: float = -0.38
    revision_break_odds: float = 1.4
    merge_similarity: float = 0.81
    split_margin: float = 0.13  # how far below the merge similarity two halves must be
    merge_young_seconds: float = 0.76
    merge_tightness_slope: float = 2.4
    split_seconds: float = 1.5
    split_lean: float = 0.77  # below 1, the odd half of a speaker starts with a wider reach

    # Enrolled voices.
    known_voice_similarity: float = 0.45  # above this, a voice resembles an enrolled one
    known_apart_margin: float = 0.1

    # Taking the floor.
    lead_ticks: float = 8  # by which a claimant must be seen to outlast the holder
    alone_ticks: float = 10  # or for which they must have been the louder one
    late_share: float = 0.05

    # Confidence is the logistic function of these.
    confidence_odds: float = -1.9
    confidence_posterior_odds: float = 2.2
    confidence_maturity_odds: float = 1.9
    confidence_similarity_odds: float = 3.1

    def packed(self) -> np.ndarray:
        """As one record, which costs a kernel's caller far less than so many numbers."""
        return np.array([self], [(name, "f8") for name in self._fields])


def tuning_for(config: Config) -> Tuning:
    tuning = Tuning(
        speech_threshold=config.speech.threshold,
        pause_ticks=round(config.speech.pause_seconds / TICK_SECONDS),
        merge_similarity=config.tracker.same_voice,
    )
    # One setting moves both thresholds for telling voices apart: that between speakers, and that for a block.
    similarity = tuning.newcomer_similarity + (tuning.merge_similarity - Tuning().merge_similarity) / 2
    return tuning._replace(
        newcomer_similarity=similarity, overlap_odds=tuning.overlap_odds if config.tracker.overlap else -np.inf
    )
