"""What a daemon is made of."""

from dataclasses import dataclass
from pathlib import Path

from edgeidx.config.settings import Config
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.checkpoint import Checkpoint
from edgeidx.service.control import ControlSockets
from edgeidx.service.intake import Intake
from edgeidx.service.meeting_log import MeetingLog
from edgeidx.service.outlet import Outlet
from edgeidx.service.pausing import PauseMarker
from edgeidx.service.systemd import Notifier
from edgeidx.service.voices import VoiceWatcher


@dataclass
class Parts:
    config: Config  # a reload replaces it
    config_path: Path | None
    indexer: Indexer
    intake: Intake
    outlet: Outlet
    control: ControlSockets
    voices: VoiceWatcher
    checkpoint: Checkpoint
    meeting_log: MeetingLog
    pause_marker: PauseMarker
    systemd: Notifier
