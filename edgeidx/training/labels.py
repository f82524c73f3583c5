"""Labels for training audio, made by other people's models: where the speech is, and its phones."""

import numpy as np
import onnxruntime
import pocketsphinx
from huggingface_hub import hf_hub_download

from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE

SEGMENTATION_MODEL = "onnx-community/pyannote-segmentation-3.0"
# That model gives one answer every 270 samples, each centred in a span of 991.
ANSWER_SAMPLES, ANSWER_CENTRE = 270, 495


class SpeechLabeller:
    """Marks each frame of a clip as speech or not."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(hf_hub_download(SEGMENTATION_MODEL, "onnx/model.onnx"), options)

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        padded = np.pad(audio, (0, max(SAMPLE_RATE - len(audio), 0)))
        scores = self._session.run(None, {self._session.get_inputs()[0].name: padded[None, None]})[0][0]
        centres = (np.arange(len(audio) // FRAME_SAMPLES) + 0.5) * FRAME_SAMPLES
        silence = np.interp(centres, np.arange(len(scores)) * ANSWER_SAMPLES + ANSWER_CENTRE, np.exp(scores[:, 0]))
        return silence < 0.5


class PhoneAligner:
    """Aligns English text to 16-bit audio."""

    def __init__(self) -> None:
        self._decoder = pocketsphinx.Decoder(samprate=SAMPLE_RATE, lm=None, bestpath=False, loglevel="FATAL")

    def __call__(self, pcm: np.ndarray, text: str) -> list[tuple[str, int, int]]:
        """Each phone with its first and past-the-end frame, or nothing if the text cannot be aligned."""
        try:
            self._decoder.set_align_text(text.lower())
            self._decode(pcm)
            self._decoder.set_alignment()
            self._decode(pcm)
        except RuntimeError:
            return []
        phones = self._decoder.get_alignment().phones()
        return [(phone.name, phone.start, phone.start + phone.duration) for phone in phones]

    def _decode(self, pcm: np.ndarray) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(pcm.tobytes(), full_utt=True)
        self._decoder.end_utt()
