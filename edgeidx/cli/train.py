import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from edgeidx.cli.progress import progress_bar
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.formats.manifest import USES, read_manifest
from edgeidx.formats.outputs import Outputs, is_standard_output
from edgeidx.models.model import BUNDLED, load_model, save_model
from edgeidx.views.lines import counted


def run(arguments: argparse.Namespace, config: Config) -> None:
    target = arguments.out
    inputs = [arguments.manifest, arguments.config, config.model.path or BUNDLED]
    target.parent.mkdir(parents=True, exist_ok=True)
    Outputs([target], inputs, arguments.force)  # before a long manifest is read
    rows = read_manifest(arguments.manifest)
    outputs = Outputs([target], inputs + [row.path for row in rows], arguments.force)
    for use, count in Counter(row.use for row in rows if row.use not in USES).items():
        print(f"Passing over {counted(count, 'row')} with the use {use!r}.", file=sys.stderr)
    try:
        from edgeidx.training.recipe import train
    except ModuleNotFoundError as error:
        raise EdgeidxError(f"training needs {error.name}; in the checkout, run: pip install '.[train]'") from None
    if arguments.work:
        arguments.work.mkdir(parents=True, exist_ok=True)
    base = load_model(config.model.path)
    # The decoded audio takes gigabytes, which /tmp may hold in memory.
    is_device = target.exists() and not target.is_file()
    roomy = arguments.work or (Path() if is_device or is_standard_output(target) else target.resolve().parent)
    with tempfile.TemporaryDirectory(dir=roomy) as scratch, progress_bar() as progress:
        work = arguments.work or Path(scratch)
        model = train(rows, work, config.train, arguments.only, base, arguments.seed, progress)
        saved = Path(scratch, "model.npz")
        save_model(model, saved)
        with outputs.open(target) as file:
            file.write(saved.read_bytes())
    if not is_standard_output(target):
        print(f"wrote {target}; to use it, set [model] path")
