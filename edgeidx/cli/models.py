import argparse
import time

from edgeidx.audio.recording import Recording
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError, ModelError
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.models.installing import staged
from edgeidx.models.large_files import models_folder
from edgeidx.models.model import Model, choose_model, describe_model, load_model

# The demo has three voices in its first so many seconds. Sound models may be one out; a broken one hears one voice.
TRIAL_SECONDS, TRIAL_SPEAKERS = 20, 3
# Of real time. The rest is for bursts of lively talk, and for the box's other work.
MOST_LOAD = 0.5


def _try_out(model: Model) -> float:
    """Returns the share of a core that it needs."""
    audio = Recording(DEMO_RECORDING).whole(TRIAL_SECONDS)
    warm_up(model)
    indexer = Indexer(model=model)
    began = time.process_time()
    indexer.feed(audio)
    load = (time.process_time() - began) / TRIAL_SECONDS
    speakers = len(indexer.totals())
    if abs(speakers - TRIAL_SPEAKERS) > 1:
        heard = f"{speakers} of its {TRIAL_SPEAKERS} voices"
        raise ModelError(f"these are not the expected models: in the demo recording, they find {heard}")
    return load


def _get(arguments: argparse.Namespace, config: Config) -> None:
    folder = models_folder(config.model)
    with staged(folder, arguments.source) as staging:
        try:
            load = _try_out(load_model(config.model.path).with_large(staging))
        except ModelError as error:
            raise ModelError(str(error).replace(str(staging), str(arguments.source or folder))) from None
        if arguments.if_fast_enough and load >= MOST_LOAD:
            raise EdgeidxError(f"the large models need {load:.0%} of a core here, and the limit is {MOST_LOAD:.0%}")
    print(f"The large models are in {folder}, and need {load:.0%} of a core here.")
    if config.model.size == "small":
        print('They are not used while [model] size is "small".')
    else:
        print("A daemon uses them from its next start.")


def run(arguments: argparse.Namespace, config: Config) -> None:
    if arguments.action == "get":
        _get(arguments, config)
    else:
        print(describe_model(choose_model(config.model), config.model))
