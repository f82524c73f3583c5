import numpy as np
import onnxruntime
import pytest

from edgeidx.evidence.segmentation import SlidingSegmenter


@pytest.mark.parametrize("gain", [1, 0.01])
def test_shared_filters_and_int8_give_what_the_whole_model_does(meeting, large, large_folder, gain):
    """In a window that is not yet full, after one step, and after a rest that is longer than the window."""
    audio, sliding = meeting[160000:] * np.float32(gain) + np.float32(0.003), SlidingSegmenter(large.large.segmenter)
    whole = onnxruntime.InferenceSession(large_folder / "segmentation.onnx")
    for step in range(1, 81):
        sliding.hear(audio[(step - 1) * 3200 :][:3200])
        if step in (3, 20, 27, 28, 80):
            window = audio[max(step - 25, 0) * 3200 : step * 3200]
            expected = np.exp(whole.run(None, {whole.get_inputs()[0].name: window[None, None]})[0][0])
            assert np.abs(sliding.classify() - expected).mean() < 0.005
