"""Keeps compiled kernels on disk, in place of numba's own cache.

That one misses a change to a callee or a constant in another file, fails on a damaged file or a full
disk, and loads all of numba's compiler, about 60 MiB, even when there is nothing to compile.
"""

import functools
import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from edgeidx.config.places import cache_folder
from edgeidx.files import replacing

# Of one kernel: for each of its signatures, and for a few releases or kinds of CPU that share the folder.
KEPT_VERSIONS = 24
_KERNEL_IMPORT = re.compile(r"^from (edgeidx\.(?:(?:kernels|evidence|tracking)\.[\w.]+|timing)) import", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size

log = logging.getLogger(__name__)
# What this process has had to compile: each file's path, and whether it could be written.
compiled: dict[Path, bool] = {}


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module and of the modules with kernels or their constants that it imports, however indirectly."""
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = _KERNEL_IMPORT.findall(source)
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()


class KernelCache(NullCache):
    """A file for each signature. It starts with a checksum, as damaged machine code would crash the process."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        # Taken now: the source on disk may be replaced while this process runs.
        self._fingerprint = _fingerprint(function.__module__)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((self._fingerprint, str(signature), codegen.magic_tuple(), numba.__version__, sys.version))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path = self._path(sig, target_context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            log.warning("%s: damaged; compiling it again", path)
            return None
        parts = pickle.loads(payload)
        result = CompileResult._rebuild(target_context, *parts)
        (_name, _kind, (_machine_code, bitcode)) = parts[0]
        # Parsed, the bitcode takes megabytes, and it is needed only if a caller has yet to be compiled.
        result.library._shared_module = None
        result.library._get_module_for_linking = functools.cache(lambda: binding.parse_bitcode(bitcode))
        return result

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig, cres.codegen)
        payload = serialize.dumps(cres._reduce())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, mode=0o644) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            versions = sorted(path.parent.glob(f"{self._name}-*.kernel"), key=lambda each: each.stat().st_mtime)
            for old in set(versions[:-KEPT_VERSIONS]) - {path}:
                old.unlink()
        except OSError as error:
            if all(compiled.values()):
                log.warning("%s: %s; the kernels will be compiled at every start", error.filename, error.strerror)
        compiled[path] = path.is_file()
