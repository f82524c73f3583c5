"""Puts a daemon together, and takes it apart again."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from edgeidx.audio.capture import Capture
from edgeidx.audio.pace import uptime
from edgeidx.audio.sources import FileSource, PipeSource, Source
from edgeidx.config.settings import Audio, Config
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.kernels import cache
from edgeidx.service.announcer import Announcer
from edgeidx.service.checkpoint import Checkpoint
from edgeidx.service.control import ControlSockets
from edgeidx.service.daemon import Daemon
from edgeidx.service.handlers import CommandHandler
from edgeidx.service.intake import Intake
from edgeidx.service.logs.keeper import MeetingLog
from edgeidx.service.memory import lock_memory
from edgeidx.service.naming import Naming
from edgeidx.service.outlet import Outlet
from edgeidx.service.pausing import PauseMarker
from edgeidx.service.preflight import preflight
from edgeidx.service.publisher import Publisher, room_name
from edgeidx.service.reloading import Reloader
from edgeidx.service.runtime import RuntimeFolder
from edgeidx.service.saving import MeetingSaver
from edgeidx.service.stamper import Calendar, Stamper
from edgeidx.service.status import StatusReporter
from edgeidx.service.systemd import Notifier
from edgeidx.service.throttle import Throttle
from edgeidx.service.voices import VoiceWatcher

# How long live input waits at the start for the known voices.
VOICES_SECONDS = 0.5
_RESTARTED = "EDGEIDX_COMPILED"

OpenInput = Callable[[Audio], Source]

log = logging.getLogger(__name__)


def _shed_compiler() -> None:
    """Compiling takes hundreds of MiB that are never given back, so start again from the cache, as the same process."""
    if cache.compiled and all(cache.compiled.values()) and not os.environ.get(_RESTARTED):
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT))  # until the new image can act on them
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_RESTARTED: "1"})


def _check_input(open_input: OpenInput, source: Source, settings: Audio) -> None:
    """Opening a pipe again reads nothing from it. That is not so of a file, which may be a FIFO."""
    if isinstance(source, PipeSource):
        open_input(settings).close()


def serve(
    config: Config,
    config_path: Path | None,
    runtime: RuntimeFolder,
    meeting_log: MeetingLog,
    open_input: OpenInput | None,
    owns_process: bool,
) -> None:
    """`open_input` stands in for the microphone. A process of its own is locked in memory, and may be run again."""
    with ExitStack() as stack:
        model = preflight(config)
        # Binding comes early, so that waiting subscribers have connected by the time of the first event.
        publisher = stack.enter_context(closing(Publisher(config.publish)))
        control = stack.enter_context(closing(ControlSockets(config, runtime.path)))
        warm_up(model)
        if owns_process:
            _shed_compiler()
            lock_memory()
        gc.freeze()  # or a full collection would stop the loop for as long as it takes to walk all of numba

        source = open_input(config.audio) if open_input else None
        source_name = source.name if source else Capture.name
        is_file = isinstance(source, FileSource)
        indexer = Indexer(config, model)
        voices = VoiceWatcher(config, model)
        voices.wait(None if is_file else VOICES_SECONDS)

        # A file played again is another meeting, not the rest of the last.
        checkpoint = Checkpoint(runtime, indexer, (model.digest, source_name), wanted=not is_file)
        resumed = checkpoint.resume()
        calendar = resumed.calendar if resumed else Calendar()
        meeting_log.recover(but_for=calendar.meeting)
        now = uptime()
        marker = PauseMarker(config, runtime.path)
        source = source or Capture(config.audio, marker.is_set(), now if resumed else None)
        stack.callback(source.close)

        room = room_name(config.publish)
        systemd = Notifier()
        throttle = Throttle(config, indexer)
        intake = Intake(source, indexer, calendar.clock, marker, throttle)
        outlet = Outlet(publisher, Stamper(room, source_name, calendar), indexer)
        saver = MeetingSaver(config, indexer, room, calendar, checkpoint, meeting_log)
        announcer = Announcer(config, outlet, saver)
        naming = Naming(config, indexer, voices, announcer, saver)
        status = StatusReporter(config, intake, (intake, throttle, meeting_log, publisher), announcer, systemd)
        check_input = partial(_check_input, open_input, source) if open_input else None
        configurable = intake, throttle, indexer, saver, naming, announcer, status
        reloader = Reloader(config, config_path, model.digest, configurable, check_input)
        daemon = Daemon(
            intake=intake,
            indexer=indexer,
            naming=naming,
            announcer=announcer,
            saver=saver,
            outlet=outlet,
            status=status,
            control=control,
            handler=CommandHandler(indexer, intake, naming, announcer, saver, status, reloader),
            systemd=systemd,
        )
        signal.signal(signal.SIGTERM, daemon.stop)
        signal.signal(signal.SIGINT, daemon.stop)
        signal.signal(signal.SIGHUP, daemon.reload)
        doing = "paused" if intake.paused else f"listening to the {source_name}"
        ending = "; the meeting goes on" if resumed else ""
        log.info("%s with the %s model, publishing on %s%s", doing, model.size, config.publish.endpoint, ending)
        if resumed:
            daemon.resume_meeting(now - resumed.reached, resumed.enrolled)
        elif open_input:  # so that times in events are times in the recording
            announcer.publish(indexer.start_meeting())
        daemon.run()
