"""Limits and choices that the command line states without loading the code that enforces them."""

ENROLMENT_SECONDS = 300
RECORDING_SECONDS = 4 * 3600
REPORT_SPEAKERS = 500  # the table of who follows whom has a cell for each pair
TUNING_SECONDS = 3 * 3600
# Each raw format's NumPy type and full scale.
PCM_FORMATS = {"s16": ("<i2", 2**15), "s32": ("<i4", 2**31), "f32": ("<f4", 1)}
INDEX_SUFFIXES = {"rttm": ".rttm", "json": ".json", "csv": ".csv", "vtt": ".vtt", "audacity": ".labels.txt"}
MODEL_PARTS = ("background", "voice", "activity")
MOST_SPEAKERS = 64
