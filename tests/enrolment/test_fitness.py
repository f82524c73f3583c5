import pytest
import soundfile

from edgeidx.enrolment.fitness import check_enrolment
from edgeidx.errors import VoiceError


def test_two_people_on_a_telephone_are_refused(data, either_model):
    with pytest.raises(VoiceError, match="two voices"):
        check_enrolment(soundfile.read(data / "real/talk/phone.flac", dtype="float32")[0], either_model)


def test_one_person_who_talks_freely_is_accepted(data, either_model):
    audio = soundfile.read(data / "real/voxconverse/abjxc.flac", dtype="float32", frames=30 * 16000)[0]
    assert check_enrolment(audio, either_model) > 20
