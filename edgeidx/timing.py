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
# A block is the five ticks that a step adds for the trackers. Sources can still revise this many of the latest.
REACH_BLOCKS = 8
# Where the latest block lies among ticks that run to the audio's end.
BLOCK_TICKS = slice(-STEP_TICKS - DELAY_TICKS, -DELAY_TICKS)
# Later than any tick.
NEVER = 2**62
