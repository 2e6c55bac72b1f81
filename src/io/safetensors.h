// The safetensors format: the length of a JSON table of named arrays, the table, and their values.
#pragma once

#include <string>

#include "io/byte_reader.h"
#include "io/params.h"

namespace sennit {

// Whether the bytes start as this format does, which no other format of arrays can.
bool IsSafetensors(ByteReader file);

// The arrays are on cpu(0), in the order of their values. The metadata is dropped. Damage is
// reported before memory is taken for any array.
NamedArrays ReadSafetensors(ByteReader file);

// Every array needs a name of its own. Wider types come first, which keeps all values aligned.
void SaveSafetensors(const std::string& path, const NamedArrays& contents);

}  // namespace sennit
