// Whole files, read and written. Errors name the file and the system's reason.
#pragma once

#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace sennit {

// Takes the next part of a stream, and keeps no reference to it.
using ByteSink = FunctionRef<void(std::string_view)>;

std::string ReadFile(const std::string& path);

// Replaces the file at one stroke: after a crash, a full disk or an exception, the old file is
// whole. A symbolic link is followed, and an existing file keeps its permissions. A pipe or a
// device cannot be replaced, so it is written directly.
void WriteAtomically(const std::string& path, std::string_view bytes);

// The same for contents that `produce` hands to its sink in parts.
void WriteAtomically(const std::string& path, FunctionRef<void(ByteSink)> produce);

}  // namespace sennit
