#!/bin/sh
# The installed `edgeidx`. An environment works only under the Python that it was built with, and a new Debian brings another.
if [ "$(readlink -f /usr/bin/python3)" != "@PYTHON@" ]; then
  echo "edgeidx: it was installed for @PYTHON@, and the system's Python has changed since." \
    "Run: sudo /opt/edgeidx/current/source/install.sh" >&2
  exit 78 # which systemd does not restart
fi
# onnxruntime would otherwise report to its makers.
export ORT_DISABLE_TELEMETRY=1
exec "@RELEASE@/libexec/edgeidx" "$@"
