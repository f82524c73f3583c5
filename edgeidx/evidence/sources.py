"""Which sources a model brings."""

from edgeidx.config.settings import Speech
from edgeidx.evidence.activity import ActivitySource, EnergySource
from edgeidx.evidence.boundary import GlrSource
from edgeidx.evidence.eigenvoices import EigenvoiceSource
from edgeidx.evidence.source import Source
from edgeidx.evidence.voice import VoiceSource
from edgeidx.models.model import Model


def sources_for(model: Model, speech: Speech) -> list[Source]:
    """The first that gives embeddings is the one in which known voices are kept."""
    is_energy = speech.detector == "energy"
    detector = EnergySource(speech.energy_margin_db, model.activity_ticks) if is_energy else ActivitySource(model)
    return [detector, VoiceSource(model), EigenvoiceSource(model.ubm), GlrSource(model.features)]
