// MXNet's array list: the format of `.params` files, `nd.save` and pickled arrays.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "array/ndarray.h"

namespace sennit {

// There are no names, or one for each array. A placeholder, which MXNet writes for an array that
// has no shape yet, is a null NDArray.
struct NamedArrays {
  std::vector<NDArray> arrays;
  std::vector<std::string> names;
};

// These read every revision of the format, and the zip archives and .npy files of MXNet 2.0. An
// array goes to the GPU it was saved from if that exists, and otherwise to cpu(0). Only an array
// saved in NumPy shape mode can have no axes. Damage to the structure is reported before memory is
// taken for any array.
NamedArrays LoadArrays(const std::string& path);
NamedArrays ParseArrays(std::string_view bytes);

// Waits for the arrays and throws their errors. The file is replaced atomically.
void SaveArrays(const std::string& path, const NamedArrays& contents);

// One record, without the list around it.
std::string ArrayToBytes(const NDArray& array);
NDArray ArrayFromBytes(std::string_view bytes);

}  // namespace sennit
