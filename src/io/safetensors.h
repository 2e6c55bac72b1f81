// The safetensors format: the length of a JSON table of named arrays, the table, and their values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/function_ref.h"
#include "io/params.h"

namespace sennit {

// Fills its second argument with the bytes at an offset of a file or a buffer.
using ByteSource = FunctionRef<void(uint64_t, std::span<std::byte>)>;

// Whether the `size` bytes start as this format does, which no other format of arrays can.
bool IsSafetensors(uint64_t size, ByteSource source);

// The arrays are on cpu(0), in the order of their values. The metadata is dropped. Damage is
// reported before memory is taken for any array.
NamedArrays ReadSafetensors(uint64_t size, ByteSource source);

// Every array needs a name of its own. Wider types come first, which keeps all values aligned.
void SaveSafetensors(const std::string& path, const NamedArrays& contents);

}  // namespace sennit
