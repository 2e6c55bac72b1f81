#!/bin/sh
# Usage: unpack_debian_package.sh PACKAGE FOLDER
# Unpacks a package of this system's distribution into an empty folder, without root.
set -eu
cd "$2"
if ! apt-get download -qq "$1" 2>/dev/null; then
  # The system's package lists may be missing or old, and only root can update those.
  mkdir -p lists/partial cache
  apt-get -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" update -qq
  apt-get -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" download -qq "$1"
fi
dpkg-deb --extract "$1"_*.deb .
