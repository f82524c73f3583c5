"""What holds however early a daemon is stopped: the last one's meeting is gone, and its log is kept."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.service.logs.keeper import MeetingLog
from edgeidx.service.memory import forbid_core_dumps
from edgeidx.service.publisher import room_name
from edgeidx.service.runtime import RuntimeFolder


@contextmanager
def lifetime(config: Config) -> Iterator[tuple[RuntimeFolder, MeetingLog]]:
    """After a fault, the checkpoint stays for the next process. After a stop, it does not."""
    forbid_core_dumps()
    with closing(RuntimeFolder(config)) as runtime:
        meeting_log = MeetingLog(config, room_name(config.publish), runtime.path)
        try:
            yield runtime, meeting_log
        except (SystemExit, KeyboardInterrupt):
            runtime.drop_checkpoint()
            meeting_log.recover()
            meeting_log.close()
            raise
        except BaseException:
            with suppress(EdgeidxError):  # the first fault is the one to report
                meeting_log.close()
            raise
        meeting_log.close()
