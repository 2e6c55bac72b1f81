#!/bin/sh
# Puts Debian's copy of Fashion-MNIST under MXNET_HOME, unless the data is already on this machine.
# Failing is no error: the example then downloads the data from its publisher.
set -eu
own="${MXNET_HOME:-$HOME/.mxnet}/datasets/fashion-mnist"
packaged=usr/share/datasets/fashion-mnist

missing=
for name in train-images-idx3 train-labels-idx1 t10k-images-idx3 t10k-labels-idx1; do
  file="$name-ubyte.gz"
  [ -f "$own/$file" ] || [ -f "/$packaged/$file" ] || missing="$missing $file"
done
[ -n "$missing" ] || exit 0

# Beside its target, so that each file arrives whole, by renaming.
mkdir -p "$own"
scratch=$(mktemp -d "$own/.unpacking-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
echo "Fetching Debian's dataset-fashion-mnist into $own"
if sh "$(dirname "$0")/unpack_debian_package.sh" dataset-fashion-mnist "$scratch"; then
  for file in $missing; do mv "$scratch/$packaged/$file" "$own/"; done
else
  echo "That package is not available here; the example will download the data instead."
fi
