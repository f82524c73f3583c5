"""The model file: NumPy arrays in a zip, read without pickle."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from edgeidx.config.settings import Features, ModelFile
from edgeidx.errors import ModelError
from edgeidx.files import replacing
from edgeidx.kernels.tdnn import Weights, pack_network
from edgeidx.models import validation
from edgeidx.models.constants import Constants
from edgeidx.models.large import FILTER_BANDS, LargeModels, load_constants, load_large
from edgeidx.models.large_files import FILES, models_folder
from edgeidx.models.mixture import Mixture
from edgeidx.models.ubm import Partition, Ubm

# Format 1 had no constants.
FORMAT_VERSION = 2
_NETWORKS = ("voice", "recognition", "activity")
BUNDLED = Path(__file__).parents[1] / "data" / "model.npz"


@dataclass(frozen=True)
class Model:
    features: Features
    ubm: Ubm
    voice_network: dict[str, np.ndarray]
    recognition_network: dict[str, np.ndarray]
    activity_network: dict[str, np.ndarray]
    constants: Constants = field(default_factory=Constants)
    large: LargeModels | None = None  # they are heard beside the rest, and the constants are then theirs

    def with_large(self, folder: Path) -> "Model":
        return replace(self, large=load_large(folder), constants=load_constants())

    @property
    def size(self) -> Literal["small", "large"]:
        return "large" if self.large else "small"

    @property
    def spectrum_bands(self) -> int:
        """Of the frames that known voices are matched from."""
        return self.features.mel_bands + (FILTER_BANDS if self.large else 0)

    @property
    def voice_size(self) -> int:
        """Of the voice network's embedding, and the recognition network's."""
        return self.voice_network["output"].shape[1]

    @property
    def activity_ticks(self) -> int:
        """How many of the latest ticks the activity network speaks of."""
        return self.activity_network["output"].shape[1] // 3

    @cached_property
    def packed_voice(self) -> Weights:
        return pack_network(self.voice_network)

    @cached_property
    def packed_recognition(self) -> Weights:
        return pack_network(self.recognition_network)

    @cached_property
    def packed_activity(self) -> Weights:
        return pack_network(self.activity_network)

    @cached_property
    def digest(self) -> str:
        """What was worked out under one model is worthless under another."""
        digest = hashlib.sha256(msgspec.json.encode(self.features))
        weights = [array for name in _NETWORKS for array in getattr(self, f"{name}_network").values()]
        for array in (self.ubm.mixture.means, self.ubm.discriminant, *weights):
            digest.update(np.ascontiguousarray(array).data)
        if self.large:
            digest.update(self.large.digest.encode())
        return digest.hexdigest()


def save_model(model: Model, path: Path) -> None:
    """The large arrays are stored at half precision, which does not change the accuracy."""
    ubm, mixture = model.ubm, model.ubm.mixture
    arrays = {
        "version": np.array(FORMAT_VERSION),
        "features": np.frombuffer(msgspec.json.encode(model.features), np.uint8),
        "constants": np.frombuffer(msgspec.json.encode(model.constants), np.uint8),
        "weights": mixture.weights,
        "means": mixture.means,
        "variances": mixture.variances,
        "discriminant": ubm.discriminant,
        "classes": np.array([partition.classes for partition in ubm.partitions]),
    }
    for level, partition in enumerate(ubm.partitions):
        arrays[f"eigenvoices.{level}"] = partition.eigenvoices.astype(np.float16)
    for network in _NETWORKS:
        weights = getattr(model, f"{network}_network")
        arrays |= {
            f"{network}.{name}": each if name == "shapes" else each.astype(np.float16) for name, each in weights.items()
        }
    with replacing(path, mode=0o666) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _assemble(arrays: dict[str, np.ndarray], version: int) -> Model:
    def part(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
    partitions = [Partition(classes, arrays[f"eigenvoices.{level}"]) for level, classes in enumerate(arrays["classes"])]
    features = msgspec.json.decode(arrays["features"].tobytes(), type=Features)
    constants = Constants() if version == 1 else msgspec.json.decode(arrays["constants"].tobytes(), type=Constants)
    ubm = Ubm(mixture, partitions, arrays["discriminant"])
    voice, recognition, activity = (part(f"{network}.") for network in _NETWORKS)
    validation.check_ubm(ubm, features)
    validation.check_voice_networks(voice, recognition, features.mel_bands)
    validation.check_activity_network(activity, features.mel_bands)
    validation.check_constants(constants)
    return Model(features, ubm, voice, recognition, activity, constants)


def load_model(path: str | Path = "") -> Model:
    """An empty path means the bundled model."""
    path = Path(path or BUNDLED)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            if (version := int(stored["version"])) in (1, FORMAT_VERSION):
                return _assemble(dict(stored), version)
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    except Exception as error:  # zipfile, zlib and NumPy raise a dozen types between them, depending on the byte
        raise ModelError(f"{path}: damaged, or not an edgeidx model ({error})") from error
    raise ModelError(f"{path}: model format {version} needs a later edgeidx")


def choose_model(settings: ModelFile) -> Model:
    """With the large models, if they are asked for or installed. A fault in those is never passed over."""
    model, folder = load_model(settings.path), models_folder(settings)
    missing = [each.name for each in FILES if not os.path.lexists(folder / each.name)]
    if settings.size == "small" or (settings.size == "auto" and len(missing) == len(FILES)):
        return model
    if missing:
        raise ModelError(f"{folder} lacks {' and '.join(missing)}; to get the large models, run: edgeidx models get")
    return model.with_large(folder)


def describe_model(model: Model, settings: ModelFile) -> str:
    """Which is in use, and why, in one line."""
    if model.large:
        return f"large: segmentation 3.0 and CAM++ from {models_folder(settings)}, with {settings.path or BUNDLED}"
    reason = '[model] size is "small"' if settings.size == "small" else "`edgeidx models get` adds the large ones"
    return f"small: {settings.path or BUNDLED}; {reason}"
