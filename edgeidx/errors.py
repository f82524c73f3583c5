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
    """A model file is missing, damaged or of an unknown version. Starting again cannot help with that either."""

    exit_code = ConfigError.exit_code


class VoiceError(EdgeidxError):
    """A voice cannot be enrolled, found or read."""


class CommandError(EdgeidxError):
    """A command to a running daemon or an `Indexer` cannot be carried out."""


class LabelError(EdgeidxError):
    """A file of labels, or a saved index, cannot be read."""


class NoAnswerError(CommandError):
    """No daemon has answered."""
