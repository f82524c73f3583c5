"""Puts the large models in their folder, so that a failure at any point leaves what was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeidx.errors import EdgeidxError, ModelError
from edgeidx.files import hand_over, make_folder, replacing, sync_folder
from edgeidx.models.large import digest_of, require_extra
from edgeidx.models.large_files import FILES, HubFile


def _is_pinned(path: Path, wanted: HubFile) -> bool:
    return path.is_file() and digest_of(path) == wanted.sha256


def _download(wanted: HubFile, cache: Path) -> Path:
    require_extra("huggingface_hub")
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(wanted.repository, wanted.path, revision=wanted.revision, cache_dir=cache))
    except Exception as error:  # the client has its own types, and lets its HTTP library's through
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise EdgeidxError(
            f"cannot download {wanted.path} from huggingface.co/{wanted.repository} ({cause});"
            " without a network, use `edgeidx models get --from FOLDER`"
        ) from None
    if not _is_pinned(path, wanted):
        raise ModelError(f"{wanted.path} from huggingface.co/{wanted.repository} came with the wrong checksum")
    return path


def _found_in(source: Path, wanted: HubFile) -> Path:
    """By our name for it, or as a browser saves it."""
    names = wanted.name, Path(wanted.path).name
    for name in names:
        if (source / name).is_file():
            return source / name
    raise ModelError(f"{source} holds neither {' nor '.join(names)}")


@contextmanager
def staged(folder: Path, source: Path | None) -> Iterator[Path]:
    """Gives a folder with both models, from `source` or the hub. They move to `folder` unless the block raises."""
    make_folder(folder, 0o755)
    staging = folder / ".incoming"
    shutil.rmtree(staging, ignore_errors=True)  # of a run that was killed
    staging.mkdir()
    try:
        for wanted in FILES:
            if source:
                path = _found_in(source, wanted)
            elif not _is_pinned(path := folder / wanted.name, wanted):
                path = _download(wanted, staging / "hub")
            with path.open("rb") as original, replacing(staging / wanted.name, 0o644) as copy:
                shutil.copyfileobj(original, copy)
        yield staging
        for wanted in FILES:
            os.replace(staging / wanted.name, folder / wanted.name)
            hand_over(folder / wanted.name)
        sync_folder(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
