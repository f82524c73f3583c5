"""Which sources a model brings."""

from edgeidx.config.settings import Speech
from edgeidx.evidence.activity import ActivitySource, EnergySource
from edgeidx.evidence.boundary import GlrSource
from edgeidx.evidence.campplus import CamPlusPlusSource
from edgeidx.evidence.eigenvoices import EigenvoiceSource
from edgeidx.evidence.segmentation import SegmentationSource
from edgeidx.evidence.source import Source
from edgeidx.evidence.voice import VoiceSource
from edgeidx.models.model import Model

# Against 1 for the activity network. The two make different mistakes.
SEGMENTATION_WEIGHT = 4.0


def sources_for(model: Model, speech: Speech) -> list[Source]:
    """The first that gives embeddings is the one in which known voices are kept."""
    is_energy = speech.detector == "energy"
    ticks = SegmentationSource.spec.ticks if model.large else model.activity_ticks
    detector = EnergySource(speech.energy_margin_db, ticks) if is_energy else ActivitySource(model, ticks)
    small: list[Source] = [detector, VoiceSource(model), EigenvoiceSource(model.ubm), GlrSource(model.features)]
    if not model.large:
        return small
    segmentation = SegmentationSource(model.large.segmenter, weight=0 if is_energy else SEGMENTATION_WEIGHT)
    return [segmentation, CamPlusPlusSource(model.large.embedder, segmentation), *small]
