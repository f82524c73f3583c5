"""Make the demo recording and its labels from three of Piper's synthetic voices.

usage: python tools/make_demo.py      (needs: pip install piper-tts huggingface_hub)
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from edgeidx.config.places import DEMO_RECORDING
from edgeidx.events import Span
from edgeidx.formats.writers import rttm
from edgeidx.timing import SAMPLE_RATE

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
SCRIPT = [
    ("ljspeech", "Good morning. We have one thing to settle today, which is where the new camera should go."),
    ("john", "I measured the room last night, and the wall above the screen is the only place that sees every chair."),
    ("cori", "That wall faces the window. By the afternoon, everyone at the far end will be a dark shape."),
    ("john", "We could close the blinds, or move the table a little."),
    ("ljspeech", "Nobody ever remembers to close the blinds. What would it take to turn the table around?"),
    ("cori", "Two people and about ten minutes, but the cable for the microphone would have to be longer."),
    ("john", "There is a spare one in the cupboard. I think it is five metres, which should be plenty."),
    ("ljspeech", "Then let us try it on Thursday, and keep the old layout if the picture is no better."),
    ("cori", "Agreed. I will book the room for an hour and take a photograph from each seat."),
    ("john", "And I will bring the ladder. Is there anything else?"),
    ("ljspeech", "No, that is all. Thank you both."),
]


def load_voice(file: str) -> PiperVoice:
    hf_hub_download("rhasspy/piper-voices", f"{file}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", file))


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    audio = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    audio = soxr.resample(audio, voice.config.sample_rate, SAMPLE_RATE)
    loud = np.flatnonzero(np.abs(audio) > 0.02)
    return audio[loud[0] : loud[-1]] * (0.05 / audio.std())


def main() -> None:
    rng = np.random.default_rng(0)
    voices = {name: load_voice(file) for name, file in VOICES.items()}
    audio, turns = np.zeros(SAMPLE_RATE), list[Span]()
    for name, text in SCRIPT:
        speech, start = speak(voices[name], text), len(audio) / SAMPLE_RATE
        turns.append(Span(len(turns), name, None, start, start + len(speech) / SAMPLE_RATE))
        audio = np.concatenate([audio, speech, np.zeros(int(rng.uniform(0.3, 0.8) * SAMPLE_RATE))])
    soundfile.write(DEMO_RECORDING, audio + rng.normal(0, 3e-4, len(audio)), SAMPLE_RATE)
    (Path(__file__).parents[1] / "tests" / "demo.rttm").write_text(rttm("demo", turns))


if __name__ == "__main__":
    main()
