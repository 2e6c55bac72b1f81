// NumPy's .npy files and zip archives of them, in which MXNet 2.0 saves parameters.
#pragma once

#include "io/byte_reader.h"
#include "io/params.h"

namespace sennit {

bool IsNpy(const ByteReader& file);

// Both check the whole structure before they take memory for any array, and load to cpu(0).
NDArray ReadNpy(const ByteReader& file);
// An array has the name of its member, less ".npy". Checksums are verified.
NamedArrays ReadNpz(const ByteReader& file);

}  // namespace sennit
