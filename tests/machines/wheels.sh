#!/usr/bin/env bash
# Checks that all that the installer needs, directly or not, has a wheel for each system that it supports.
# usage: wheels.sh UV [PYPROJECT]
set -euo pipefail
uv=$1
project=${2:-$(dirname "$0")/../../pyproject.toml}

resolve() { "$uv" pip compile --quiet --no-header --no-annotate --extra large "$project" "$@"; }

# Debian 12 and 13, by Python and glibc. 2.40 is the nearest to Debian 13's that uv has a name for.
for system in 3.11:2_36 3.13:2_40; do
  python=${system%:*}
  glibc=${system#*:}
  newest=$(resolve --python-version "$python" --python-platform "x86_64-manylinux_$glibc")
  for processor in x86_64 aarch64; do
    # Held to wheels, a resolver quietly takes an older release, which is not the one that was tested.
    wheels=$(resolve --python-version "$python" --python-platform "$processor-manylinux_$glibc" --only-binary :all:)
    if [ "$wheels" != "$newest" ]; then
      echo "Python $python on $processor has no wheel for:" >&2
      grep -vxF "$wheels" <<<"$newest" >&2
      exit 1
    fi
    echo "Python $python on $processor: all $(wc -l <<<"$wheels") packages have wheels"
  done
done
