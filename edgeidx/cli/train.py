import argparse
import tempfile
from pathlib import Path

from edgeidx.cli.options import between, progress_bar
from edgeidx.errors import EdgeidxError
from edgeidx.settings import Config
from edgeidx.speakers.model import load_model, save_model

PARTS = ("background", "voice", "activity")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a tab-separated table of audio files")
    parser.add_argument("--out", type=Path, default=Path("model.npz"), metavar="FILE", help="default: %(default)s")
    parser.add_argument("--seed", type=between(0, 2**31), default=0, help="default: %(default)s")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="take the other parts from the config's model"
    )
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the decoded audio here, for the next run")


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
