"""The pretrained models, run by onnxruntime on one thread: pyannote's segmentation 3.0, and CAM++."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from edgeidx.config.places import cache_folder
from edgeidx.errors import ModelError
from edgeidx.files import replacing
from edgeidx.kernels.dense import pack
from edgeidx.models.constants import Constants
from edgeidx.models.large_files import EMBEDDING, FILES, SEGMENTATION

CONSTANTS = Path(__file__).parents[1] / "data" / "large_constants.json"
WHITENING = CONSTANTS.with_name("large_whitening.npz")
FILTER_BANDS, EMBEDDING_SIZE = 80, 192
# Of the segmentation's first layer, which runs outside onnxruntime.
SINC_FILTERS, SINC_TAPS, SINC_STRIDE = 80, 251, 10
# Nobody; each of three local speakers alone; and each pair of them.
POWERSET = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
# Kaldi floors a band's power this many nepers below the whole power of speech at a usual level. Here the floor follows
# the level, so that the input's gain does not matter.
FLOOR_NEPERS = 19.0
_CONVERTER = Path(__file__).with_name("streaming_export.py")


def load_constants() -> Constants:
    return msgspec.json.decode(CONSTANTS.read_bytes(), type=Constants)


def require_extra(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ModelError("the large models need the extra `large`; in edgeidx's checkout, run: pip install '.[large]'")


def _session(model: bytes | Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Inputs come in many lengths, and these two would keep memory for each.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from None


def _streaming_form(path: Path, digest: str) -> dict[str, np.ndarray]:
    """Another process converts the model, as that takes a hundred MiB. The result is kept if it can be."""
    key = hashlib.sha256(digest.encode() + _CONVERTER.read_bytes()).hexdigest()[:20]
    cached = cache_folder() / f"segmentation-{key}.npz"
    # Whatever is wrong with a cache, the answer is to make it again.
    with suppress(Exception):
        return dict(np.load(BytesIO(cached.read_bytes())))
    converted = subprocess.run([sys.executable, "-P", _CONVERTER, path], capture_output=True, check=False)
    if converted.returncode:
        cause = converted.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise ModelError(f"{path}: damaged, or not pyannote's segmentation 3.0 ({cause})")
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with replacing(cached, mode=0o644) as file:
            file.write(converted.stdout)
    return dict(np.load(BytesIO(converted.stdout)))


class Segmenter:
    """The model without its first layer, whose output two windows can share."""

    def __init__(self, path: Path, digest: str) -> None:
        form = _streaming_form(path, digest)
        self._session = _session(form["graph"].tobytes())
        filters = form["filters"]
        self.panels = pack(np.pad(filters.T, ((0, -SINC_TAPS % SINC_STRIDE), (0, 0))))
        self.filter_sums = filters.sum(axis=1)
        # What the model scales and shifts a window's samples to.
        self.deviation, self.mean = form["normalization"].tolist()

    def classify(self, pooled: np.ndarray) -> np.ndarray:
        """From (rows, 80) of the first layer after its pooling, (frames, 7) probabilities of `POWERSET`'s rows."""
        return np.exp(self._session.run(None, {"pooled": pooled[None]})[0][0])


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-9)


class Embedder:
    def __init__(self, path: Path) -> None:
        try:
            self._session = _session(path)
            self._input = self._session.get_inputs()[0].name
            trial = self.direction(np.random.default_rng(0).normal(size=(50, FILTER_BANDS)).astype(np.float32))
        except Exception as error:  # onnxruntime's types cannot be imported before it is
            raise ModelError(f"{path}: damaged, or not a CAM++ model ({' '.join(str(error).split())[:200]})") from None
        if trial.shape != (EMBEDDING_SIZE,) or not np.isfinite(trial).all() or not trial.any():
            raise ModelError(
                f"{path}: damaged, or not a CAM++ model (it gives no embedding of {EMBEDDING_SIZE} numbers)"
            )

    def direction(self, filter_banks: np.ndarray) -> np.ndarray:
        """The network's own embedding, of length 1."""
        level = np.log(np.exp(filter_banks, dtype=np.float64).sum(axis=1).mean())
        floored = np.maximum(filter_banks, np.float32(level - FLOOR_NEPERS))
        return _unit(self._session.run(None, {self._input: (floored - floored.mean(axis=0))[None]})[0][0])

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        with np.load(WHITENING) as stored:
            return stored["mean"], stored["matrix"].astype(np.float32)

    def embed(self, filter_banks: np.ndarray) -> np.ndarray:
        """From (frames, 80) of one person's speech, as `kaldi_plan` makes them, an embedding (192,) of length 1."""
        mean, matrix = self._whitening
        return _unit((self.direction(filter_banks) - mean) @ matrix)


class LargeModels:
    """Any number of threads and meetings can share them."""

    def __init__(self, folder: Path, digests: dict[str, str]) -> None:
        require_extra("onnxruntime", "onnx")
        self.digest = " ".join(digests.values())
        self.embedder = Embedder(folder / EMBEDDING.name)
        self.segmenter = Segmenter(folder / SEGMENTATION.name, digests[SEGMENTATION.name])


_in_use = WeakValueDictionary[tuple[str, ...], LargeModels]()


def load_large(folder: Path) -> LargeModels:
    """Files that are in use already are not loaded again, so a reload of the config takes no more memory."""
    digests = {each.name: digest_of(folder / each.name) for each in FILES}
    key = tuple(digests.values())
    models = _in_use[key] = _in_use.get(key) or LargeModels(folder, digests)
    return models
