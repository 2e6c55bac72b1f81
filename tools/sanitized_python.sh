#!/bin/sh
# Runs Python on a build with AddressSanitizer: sanitized_python.sh BUILD_FOLDER ARGUMENTS...
# Run it from the repository's root, with the development tools on the PATH.
set -eu
build=$(realpath "$1")
shift

package=$build/package
rm -rf "$package"
mkdir "$package"
tar -C python -c --exclude='*.so' --exclude=mxnet/lib --exclude=__pycache__ mxnet | tar -C "$package" -x
cmake --install "$build" --prefix "$package" >/dev/null

# The sanitizer must be loaded first, and must find the C++ library's `throw` when it starts.
runtime() { ldd "$package/mxnet/libmxnet.so" | awk -v name="$1.so" 'index($1, name) == 1 { print $3 }'; }
preload="$(runtime libasan) $(runtime libstdc++)"

# CPython frees little at exit, and some tests ask for more memory than there is.
export ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:${ASAN_OPTIONS:-}"
export UBSAN_OPTIONS="print_stacktrace=1:${UBSAN_OPTIONS:-}"
# As MPICH starts, UCX probes with a process_vm_readv that crashes the sanitizer's wrapper of it.
export UCX_TLS='^cma'
# With pytest's usual capture, a report would be lost with the process.
export PYTEST_ADDOPTS="-o 'pythonpath=$package' --capture=sys ${PYTEST_ADDOPTS:-}"
LD_PRELOAD=$preload PYTHONPATH=$package exec python "$@"
