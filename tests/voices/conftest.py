import pytest
import soundfile
from enrolled import TURNS

from edgeidx.config.settings import Voices
from edgeidx.voices.store import VoiceStore


@pytest.fixture(scope="module")
def clips(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("clips")
    for index, (start, end, _) in enumerate(TURNS):
        soundfile.write(folder / f"{index}.wav", demo[int(start * 16000) : int(end * 16000)], 16000)
    return [folder / f"{index}.wav" for index in range(len(TURNS))]


@pytest.fixture
def store():
    return VoiceStore(Voices())
