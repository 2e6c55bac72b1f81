#!/bin/sh
# Usage: run FILE.go ARGUMENT...
set -eu
here=$(dirname "$(realpath "$0")")
source=$(realpath "$1")
program=$here/programs/$(basename "$source" .go)
shift
(cd "$here/mxnet" && @SETTINGS@ go build -o "$program" "$source")
exec "$program" "$@"
