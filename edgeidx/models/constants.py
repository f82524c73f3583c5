"""The online tracker's fitted constants, which belong to the model that they were fitted for.

Similarities are cosines between embeddings, and logits are natural logarithms. The defaults are what a model of
format 1 gets, as it has none of its own.
"""

import math

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from edgeidx.config.settings import Config, Speech, Tracker


class Constants(Struct, frozen=True, forbid_unknown_fields=True):
    # For each source: its share of a joined embedding's squared length, and the logit for a unit of its change score.
    shares: dict[str, float] = field(default_factory=lambda: {"voice": 0.73, "eigenvoices": 0.27})
    change_weights: dict[str, float] = field(default_factory=lambda: {"glr": 2.0})

    speech_threshold: float = 0.96
    edge_share: float = 0.66  # of that threshold, for the ticks on either side of speech
    pause_ticks: float = 25.0  # the longest that is bridged, at the default `pause_seconds`

    # Scoring a block under a speaker.
    sharpness: float = 15.0
    newcomer_similarity: float = 0.34  # below this, a block is more like a newcomer
    usual_concentration: float = 0.55  # the length of a speaker's mean embedding
    concentration_slope: float = 0.35  # a speaker who varies little is held to a higher similarity
    young_seconds: float = 0.2
    recent_ticks: float = 0.0  # a speaker's latest speech is left out of their centroid, so it cannot vouch for itself
    recent_young_seconds: float = 1.0  # with this much earlier speech, half of it is
    short_embedding_power: float = 0.0  # an embedding counts by its fullness, to this power

    # The logit that the speaker is drawn afresh at a block's start, and what a pause adds to it.
    switch_logit: float = -3.9
    pause_logit: float = 3.2
    prior_young_seconds: float = 0.0  # a speaker with this much speech has about half of a well-known one's prior
    newcomer_prior: float = 0.14  # against 1 for each known speaker, and divided by the square of their number
    newcomer_seconds: float = 0.33  # of sure speech, before a newcomer is shown
    first_speaker_seconds: float = 0.46  # the same in a room where nobody has spoken

    # The logit of a second talker: the detectors' own, plus these.
    overlap_logit: float = -2.3
    overlap_nearby_logit: float = 2.3  # for someone who talks just before or after
    overlap_nearby_blocks: float = 8.8
    overlap_residue_logit: float = 12.0
    overlap_similarity_logit: float = 0.0  # where a source has an embedding of the second talker
    overlap_similarity: float = 0.3  # above which that speaks for them
    overlap_prior_logit: float = 0.39
    overlap_going_on_logit: float = 0.48
    overlap_most_logit: float = 100.0  # knowing who it would be makes an overlap only so much likelier

    # Reclustering.
    revision_sharpness: float = 44.0
    revision_switch_logit: float = -0.38
    revision_break_logit: float = 1.4
    merge_similarity: float = 0.81
    merge_young_seconds: float = 0.76
    merge_concentration_slope: float = 2.4
    # An odd sound of someone known can get an id. In the end, whoever has said little merges up to this much sooner.
    stray_similarity: float = 0.0
    stray_seconds: float = 2.0
    split_margin: float = 0.13  # how far below the merge similarity two halves must be
    split_seconds: float = 1.5
    split_lean: float = 0.77  # below 1, the odd half of a speaker starts with a wider reach

    # Enrolled voices.
    known_voice_similarity: float = 0.45  # above this, a centroid resembles an enrolled voice
    known_apart_margin: float = 0.1

    # Taking the floor.
    claim_ticks: float = 13.0  # a turn that is seen to end sooner does not; half a second at least
    lead_ticks: float = 8.0  # by which a claimant must be seen to outlast the holder
    alone_ticks: float = 10.0  # or for which they must have been the louder one
    late_share: float = 0.05

    # The logit of a change's confidence.
    confidence_logit: float = -1.9
    confidence_posterior_logit: float = 2.2
    confidence_maturity_logit: float = 1.9
    confidence_similarity_logit: float = 3.1

    # How far `same_voice` and the speech threshold's logit move these constants, for each unit from their defaults.
    same_voice_scale: float = 1.0
    threshold_scale: float = 1.0

    def packed(self) -> np.ndarray:
        """(1,) record of the plain numbers, which costs a kernel's caller far less than so many arguments."""
        numbers = {name: value for name, value in asdict(self).items() if not isinstance(value, dict)}
        return np.array([tuple(numbers.values())], [(name, "f8") for name in numbers])

    def under(self, config: Config) -> "Constants":
        """With the settings applied. Each says how far to go from what was fitted, and so suits every model."""
        stricter = (config.tracker.same_voice - Tracker().same_voice) * self.same_voice_scale
        surer = (_logit(config.speech.threshold) - _logit(Speech().threshold)) * self.threshold_scale
        return replace(
            self,
            speech_threshold=1 / (1 + math.exp(-_logit(self.speech_threshold) - surer)),
            pause_ticks=round(self.pause_ticks * config.speech.pause_seconds / Speech().pause_seconds),
            merge_similarity=self.merge_similarity + stricter,
            newcomer_similarity=self.newcomer_similarity + stricter / 2,
            overlap_logit=self.overlap_logit if config.tracker.overlap else -math.inf,
        )


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
