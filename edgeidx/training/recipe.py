"""The whole recipe: a manifest in, a model out."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from edgeidx.config.settings import Features, Training
from edgeidx.errors import ConfigError
from edgeidx.formats.manifest import Row
from edgeidx.models.features import plan_for
from edgeidx.models.model import Model
from edgeidx.training.activity_network import train_activity_network
from edgeidx.training.background import BackgroundTrainer
from edgeidx.training.corpus import load_corpus
from edgeidx.training.voice_network import VoiceTrainer


def _check_kept_parts(features: Features, base: Features, parts: Collection[str]) -> None:
    for name in Features.__struct_fields__:
        dependent = {"background"} if name in ("cepstra", "energy", "deltas") else {"background", "voice", "activity"}
        if getattr(features, name) != getattr(base, name) and dependent.difference(parts):
            raise ConfigError(
                f"[train] {name} differs from the model's, so --only must name {', '.join(sorted(dependent))}"
            )


def train(
    rows: list[Row], work: Path, settings: Training, parts: Collection[str], base: Model, seed: int, progress: Progress
) -> Model:
    """Each part starts from the seed, so it comes out the same whether or not the others are trained."""

    def seeded() -> np.random.Generator:
        torch.manual_seed(seed)
        return np.random.default_rng(seed)

    features = Features(**{name: getattr(settings, name) for name in Features.__struct_fields__})
    _check_kept_parts(features, base.features, parts)
    corpus = load_corpus(rows, work, progress)
    plan = plan_for(features)
    model = replace(base, features=features)
    if "background" in parts:
        model = replace(model, ubm=BackgroundTrainer(corpus, settings, seeded(), progress).train())
    if "voice" in parts:
        trainer = VoiceTrainer(corpus, plan, seeded(), progress)
        model = replace(model, voice_network=trainer.voice_network(settings.voice_steps))
        model = replace(model, recognition_network=trainer.recognition_network(settings.recognition_steps))
    if "activity" in parts:
        network = train_activity_network(corpus, plan, settings.activity_steps, seeded(), progress)
        model = replace(model, activity_network=network)
    return model
