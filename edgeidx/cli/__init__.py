"""The command line. Each command is a module with a `run`, which is imported only once its arguments are good."""

import importlib
import io
import os
import sys

from edgeidx.cli.arguments import parser
from edgeidx.cli.printing import carry_on_without_readers
from edgeidx.config import find_config, identity, load_config, places
from edgeidx.errors import EdgeidxError

# Printing is all that these do, so they may as well stop once nobody reads it.
ONLY_PRINTING = ("demo", "identify", "watch")


def complain(message: object) -> None:
    print(f"edgeidx: {message}", file=sys.stderr)


def _explained(error: OSError) -> str:
    if not error.filename:
        return str(error)
    message = f"{error.filename}: {error.strerror}"
    if isinstance(error, PermissionError) and str(error.filename).startswith(str(places.SERVICE_STATE)):
        message += "; use sudo"
    return message


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name is printed as it is, even if it is not UTF-8
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        arguments = parser().parse_args(argv)
        arguments.owns_process = argv is None
        if arguments.owns_process and arguments.command not in ONLY_PRINTING:
            carry_on_without_readers()
        arguments.config = find_config(arguments.config)
        config = load_config(arguments.config)
        if arguments.command != "run" and not identity.has_own_daemon(config):
            places.adopt_service(arguments.config)
        if arguments.owns_process and arguments.command != "train":
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin, and nothing here is large
            # numba loads SciPy's BLAS if it can, at a cost of 40 MiB, and no kernel uses it.
            sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
        return importlib.import_module(f"edgeidx.cli.{arguments.command}").run(arguments, config) or 0
    except EdgeidxError as error:
        complain(error)
        return error.exit_code
    except OSError as error:
        if isinstance(error, BrokenPipeError) and not error.filename:  # the reader has seen enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        complain(_explained(error))
        return 1
    except KeyboardInterrupt:
        return 130
