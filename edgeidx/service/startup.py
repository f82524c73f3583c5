"""Puts a daemon together, and takes it apart again."""

import gc
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from edgeidx.audio.capture import Capture
from edgeidx.audio.pace import uptime
from edgeidx.audio.sources import FileSource, Source
from edgeidx.config import places
from edgeidx.config.settings import Config
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.kernels import cache
from edgeidx.models.model import load_model
from edgeidx.service.announcer import Announcer
from edgeidx.service.checkpoint import Checkpoint
from edgeidx.service.control import ControlSockets
from edgeidx.service.daemon import Daemon
from edgeidx.service.handlers import CommandHandler
from edgeidx.service.intake import Intake
from edgeidx.service.meeting_log import MeetingLog
from edgeidx.service.naming import Naming
from edgeidx.service.outlet import Outlet
from edgeidx.service.pausing import PauseMarker
from edgeidx.service.publisher import Publisher, room_name
from edgeidx.service.reloading import Reloader
from edgeidx.service.stamper import Calendar, Stamper
from edgeidx.service.status import StatusReporter
from edgeidx.service.systemd import Notifier
from edgeidx.service.voices import VoiceWatcher

# How long live input waits at the start for the known voices.
VOICES_SECONDS = 0.5
_RESTARTED = "EDGEIDX_COMPILED"

log = logging.getLogger(__name__)


def _shed_compiler() -> None:
    """Compiling takes hundreds of MiB that are never given back, so start again from the cache, as the same process."""
    if cache.compiled and all(cache.compiled.values()) and not os.environ.get(_RESTARTED):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_RESTARTED: "1"})


def _tidy(runtime: Path) -> None:
    with suppress(OSError):
        (runtime / "control").unlink(missing_ok=True)
        runtime.rmdir()


def serve(config: Config, config_path: Path | None, open_input: Callable[[], Source] | None, may_restart: bool) -> None:
    """`open_input` stands in for the microphone. With `may_restart`, this process's command line may be run again."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the room's audio
    with ExitStack() as stack:
        # Binding comes first: a second daemon is refused before it touches the first one's files, and waiting
        # subscribers have connected by the time of the first event.
        publisher = stack.enter_context(closing(Publisher(config.publish)))
        runtime = places.make_runtime_folder(config.publish)
        control = stack.enter_context(closing(ControlSockets(config)))
        stack.callback(_tidy, runtime)
        model = load_model(config.model.path)
        warm_up(model)
        if may_restart:
            _shed_compiler()
        gc.freeze()  # or a full collection would stop the loop for as long as it takes to walk all of numba

        source, indexer, voices = open_input and open_input(), Indexer(config, model), VoiceWatcher(config, model)
        # A file played again is another meeting, not the rest of the last.
        is_file, name = isinstance(source, FileSource), source.name if source else Capture.name
        voices.wait(None if is_file else VOICES_SECONDS)
        checkpoint = Checkpoint(None if is_file else runtime, indexer, (model.digest, name))
        calendar, reached = checkpoint.resume() or (Calendar(), None)
        now = uptime()
        marker = PauseMarker(places.pause_marker(config.publish), runtime / "paused")
        source = source or Capture(config.audio, marker.is_set(), reached and now)
        stack.callback(source.close)
        intake = Intake(source, indexer, calendar.clock, marker)
        meeting_log = stack.enter_context(closing(MeetingLog(config.meetings)))

        systemd = Notifier()
        stamper = Stamper(room_name(config.publish), name, calendar)
        outlet = Outlet(publisher, stamper, indexer)
        announcer = Announcer(config, indexer, outlet, stamper, checkpoint, meeting_log)
        naming = Naming(config, indexer, voices, announcer)
        status = StatusReporter(config, intake, (intake, meeting_log, publisher), announcer, systemd)
        configurable = intake, indexer, meeting_log, announcer, naming, status
        reloader = Reloader(config, config_path, configurable, can_reopen=open_input is None)
        daemon = Daemon(
            intake=intake,
            indexer=indexer,
            naming=naming,
            announcer=announcer,
            outlet=outlet,
            status=status,
            control=control,
            handler=CommandHandler(indexer, intake, naming, announcer, status, reloader),
            systemd=systemd,
        )
        signal.signal(signal.SIGTERM, daemon.stop)
        signal.signal(signal.SIGINT, daemon.stop)
        signal.signal(signal.SIGHUP, daemon.reload)
        doing = "paused" if intake.paused else f"listening to the {name}"
        log.info("%s, publishing on %s%s", doing, config.publish.endpoint, "; the meeting goes on" if reached else "")
        if reached:
            daemon.resume_meeting(now - reached)
        elif open_input:  # so that times in events are times in the recording
            announcer.publish(indexer.start_meeting())
        daemon.run()
