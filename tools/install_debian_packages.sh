#!/bin/sh
# Installs those of the named Debian packages that are missing, as root or through sudo.
set -eu
missing=
for package; do
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
  echo "There is no apt-get here, so this system's own versions must be installed of:$missing" >&2
  exit 0
fi
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get -qq update
# shellcheck disable=SC2086
$as_root DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install \
  --no-install-recommends $missing
