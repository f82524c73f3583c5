import argparse
import tempfile
from pathlib import Path

from edgeidx.cli.progress import progress_bar
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.models.model import load_model, save_model


def run(arguments: argparse.Namespace, config: Config) -> None:
    try:
        from edgeidx.training.recipe import train
    except ModuleNotFoundError as error:
        raise EdgeidxError(f"training needs {error.name}; in the checkout, run: pip install '.[train]'") from None
    for folder in (arguments.out.parent, arguments.work or Path()):
        folder.mkdir(parents=True, exist_ok=True)
    base = load_model(config.model.path)
    with tempfile.TemporaryDirectory(dir=arguments.out.parent) as scratch, progress_bar() as progress:
        work = arguments.work or Path(scratch)
        model = train(arguments.manifest, work, config.train, arguments.only, base, arguments.seed, progress)
    save_model(model, arguments.out)
    print(f"wrote {arguments.out}; to use it, set [model] path")
