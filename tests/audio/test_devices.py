import pytest

from edgeidx.audio.devices import Device, choose_device
from edgeidx.audio.server import Source
from edgeidx.errors import AudioError

NAMES = ["USB Mic: Audio (hw:1,0)", "USB Mic: Audio (hw:2,0)", "Table array (hw:3,0)", "sysdefault", "default"]
DEVICES = [Device(index, name, 48000, 2, name == "default") for index, name in enumerate(NAMES)]


@pytest.mark.parametrize(
    ("name", "index"), [("", 4), ("default", 4), ("table ARRAY", 2), ("hw:2", 1), ("Table array (hw:0,0)", 2)]
)
def test_a_whole_name_or_a_unique_part_picks_a_device(name, index):
    assert choose_device(name, DEVICES).index == index


@pytest.mark.parametrize(
    ("name", "message"), [("USB", "several.*hw:1.*hw:2"), ("Ceiling", "no input matches.*Table array")]
)
def test_there_is_no_falling_back(name, message):
    with pytest.raises(AudioError, match=message):
        choose_device(name, DEVICES)


def test_a_speakerphones_monitor_does_not_answer_to_its_microphones_name():
    microphone, monitor = (
        Device(9, "pulse", 48000, 32, False, source=Source(0, name, ("mono",), sink))
        for name, sink in (("alsa_input.usb-Phone", None), ("alsa_output.usb-Phone.monitor", "alsa_output.usb-Phone"))
    )
    assert choose_device("phone", [*DEVICES, microphone, monitor]) == microphone
    assert choose_device("alsa_output.usb-Phone.monitor", [*DEVICES, microphone, monitor]) == monitor
    with pytest.raises(AudioError, match="no input matches"):
        choose_device("phone", [*DEVICES, monitor])
