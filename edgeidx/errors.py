"""Faults that a user can put right. The command line prints them without a traceback."""


class EdgeidxError(Exception):
    """Its message names the cause."""

    exit_code = 1


class ConfigError(EdgeidxError):
    """Starting again cannot help, so the systemd unit does not restart on this code."""

    exit_code = 78


class AudioError(EdgeidxError):
    """A file, pipe or microphone cannot be read."""


class ModelError(EdgeidxError):
    """A model file is missing, damaged or of an unknown version."""


class VoiceError(EdgeidxError):
    """A voice cannot be enrolled, found or read."""
