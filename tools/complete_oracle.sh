#!/bin/sh
# Usage: complete_oracle.sh PYTHON
# The wheel of MXNet 1.9.1 needs libquadmath and does not bring it. If the system lacks it too,
# this puts a copy where the wheel looks first. Then it checks that MXNet loads.
set -eu
package=$("$1" -I -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/mxnet
if ldd "$package/libmxnet.so" | grep -q 'libquadmath.*not found'; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  sh "$(dirname "$0")/unpack_debian_package.sh" libquadmath0 "$scratch" ||
    { echo "MXNet 1.9.1 needs libquadmath.so.0: install it and run again."; exit 1; }
  cp -L "$scratch"/usr/lib/*/libquadmath.so.0 "$package/"
fi
"$1" -I -c 'import mxnet'
