#!/bin/sh
# Runs Graft with a macOS terminal's limit on descriptors. A limit on file sizes then fails a write, as a full disk does.
ulimit -Sn 256
trap '' XFSZ
exec "$TEST_PROGRAM" "$@"
