"""The large models' files: where they come from, and where they are kept."""

from pathlib import Path
from typing import NamedTuple

from edgeidx.config import places, settings


class HubFile(NamedTuple):
    name: str  # in the models' folder
    repository: str  # on huggingface.co
    revision: str
    path: str  # in the repository
    sha256: str


SEGMENTATION = HubFile(
    name="segmentation.onnx",
    repository="onnx-community/pyannote-segmentation-3.0",
    revision="733a93b6473d019a773298e08cefa686894b1854",
    path="onnx/model.onnx",
    sha256="057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
EMBEDDING = HubFile(
    name="embedding.onnx",
    repository="csukuangfj/speaker-embedding-models",
    revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    path="3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)
FILES = SEGMENTATION, EMBEDDING


def models_folder(chosen: settings.ModelFile) -> Path:
    return Path(chosen.directory or places.data_folder() / "models")
