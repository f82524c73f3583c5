"""The engine's fixed clock: a frame is 10 ms, a tick 40 ms and a step 200 ms."""

SAMPLE_RATE = 16000
FRAME_SAMPLES = 160
TICK_FRAMES = 4
STEP_TICKS = 5

TICK_SAMPLES = TICK_FRAMES * FRAME_SAMPLES
STEP_FRAMES = STEP_TICKS * TICK_FRAMES
STEP_SAMPLES = STEP_TICKS * TICK_SAMPLES
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
TICK_SECONDS = TICK_SAMPLES / SAMPLE_RATE
STEP_SECONDS = STEP_SAMPLES / SAMPLE_RATE

# The voice network describes the middle of its window, so the trackers run this far behind the audio.
DELAY_TICKS = 3
