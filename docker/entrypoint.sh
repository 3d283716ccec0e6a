#!/bin/sh
# Runs its arguments with the image's compiled kernels.
set -eu
here=$(dirname "$0")

export PATH="$here/bin:$PATH" NUMBA_CPU_FEATURES=""
NUMBA_CPU_NAME=$(cat "$here/cpu")
export NUMBA_CPU_NAME

# numba reads no cache that it cannot write to, and the root may be read-only.
if [ -z "${NUMBA_CACHE_DIR:-}" ]; then
    export NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/kernels"
    mkdir -p "$NUMBA_CACHE_DIR"
    cp -R --no-preserve=mode "$here/kernels/." "$NUMBA_CACHE_DIR"
fi
exec "$@"
