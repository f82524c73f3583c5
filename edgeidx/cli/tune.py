import argparse
import os
from functools import partial

import msgspec

from edgeidx.cli.progress import progress_bar
from edgeidx.cli.workers import in_parallel
from edgeidx.config.settings import Config
from edgeidx.evaluation.examples import read_examples
from edgeidx.evaluation.pairing import pair_up
from edgeidx.evaluation.search import LEAST_GAIN, changes, error, search
from edgeidx.models.model import choose_model


def run(arguments: argparse.Namespace, config: Config) -> None:
    pairings = pair_up(arguments.files, arguments.labels)
    model = choose_model(config.model)
    examples = read_examples(pairings, config, model)
    for recording, labels, uem in pairings:
        line = f"{recording}: labels from {labels}" + (f", scored within {uem}" if uem else "")
        print("#", *line.splitlines(), flush=True)  # the output is TOML, whatever a file is called
    jobs = len(os.sched_getaffinity(0))
    fitting = partial(error, examples, model, held_out=False)
    with progress_bar(transient=True) as progress:
        task = progress.add_task("tuning", total=None)

        def errors(candidates: list[Config]) -> list[float]:
            progress.advance(task, len(candidates))
            return list(in_parallel(fitting, candidates, min(jobs, len(candidates))))

        tuned, fitted = search(config, errors)
        before, after = (error(examples, model, each, held_out=True) for each in (config, tuned))
    minutes = sum(example.labelled_seconds for example in examples) / 60
    print(f"# Live diarization error in {minutes:.1f} minutes of labelled audio, before and after:")
    print(f"#   the first two thirds, which were searched: {fitted[0]:.1f}% and {fitted[1]:.1f}%")
    print(f"#   the last third, which was held out:        {before:.1f}% and {after:.1f}%")
    if before - after < LEAST_GAIN:
        yours = "The defaults" if not changes(Config(), config) else "Your settings"
        print(f"# {yours} are as good. Change nothing.")
        return
    print("# Put these in config.toml:")
    for section, values in changes(config, tuned).items():
        print(f"[{section}]")
        for key, value in values.items():
            print(f"{key} = {msgspec.json.encode(value).decode()}")
