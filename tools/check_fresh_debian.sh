#!/bin/sh
# Follows the README on a minimal Debian that has only the packages which the README names.
# Usage, as root: check_fresh_debian.sh FOLDER [PATH | NAME=VALUE]...
# FOLDER is made with debootstrap, and left for a look afterwards. It gets a clone of the last
# commit. Each PATH of this machine is visible there, and each variable is set.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ -z "${SENNIT_HAS_OWN_MOUNTS:-}" ]; then  # They end with this process, however that ends.
  SENNIT_HAS_OWN_MOUNTS=1 exec unshare --mount --propagation private sh "$0" "$@"
fi
root=$(realpath -m "$1")
shift

packages=$(sed -n 's/.*apt install \([a-z0-9+. -]*\).*/\1/p' "$checkout/README.md" | head -1)
[ -n "$packages" ] || { echo "The README has no 'apt install' line." >&2; exit 1; }
if [ -e "$root" ] && [ ! -e "$root/made-by-sennit" ]; then
  echo "$root exists, and is not from an earlier run." >&2
  exit 1
fi
rm -rf --one-file-system "$root"
mkdir -p "$root"
touch "$root/made-by-sennit"
sh "$checkout/tools/install_debian_packages.sh" debootstrap
debootstrap --variant=minbase "${SUITE:-bookworm}" "$root" ${MIRROR:+"$MIRROR"} >"$root/log" ||
  { tail "$root/log" >&2; exit 1; }
git clone --quiet "$checkout" "$root/root/sennit"

share() {
  if [ -d "$1" ]; then mkdir -p "$root$1"; else mkdir -p "$root${1%/*}" && touch "$root$1"; fi
  mount --bind "$1" "$root$1"
}
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
for argument; do
  shift
  case $argument in
    /*) share "$argument" ;;
    *) set -- "$@" "$argument" ;;
  esac
done
# How this machine reaches the network.
for name in http_proxy https_proxy no_proxy PIP_INDEX_URL; do
  if value=$(printenv $name); then set -- "$name=$value" "$@"; fi
done
if [ -f "${SSL_CERT_FILE:-}" ]; then
  cp "$SSL_CERT_FILE" "$root/root/certificates.pem"
  set -- SSL_CERT_FILE=/root/certificates.pem PIP_CERT=/root/certificates.pem "$@"
fi

env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@" \
  chroot "$root" sh -eux <<EOF
apt-get -qq update
apt-get -qq install --no-install-recommends $packages >>/log </dev/null
cd /root/sennit
python3 -m venv /root/venv
. /root/venv/bin/activate
pip install . </dev/null
(cd / && sennit info)
deactivate
make demo </dev/null
make test </dev/null
EOF
