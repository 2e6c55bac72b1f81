// Whole files, read and written. Errors name the file and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace sennit {

// Takes the next part of a stream, and keeps no reference to it.
using ByteSink = FunctionRef<void(std::string_view)>;

std::string ReadFile(const std::string& path);

class Descriptor;

// Reads parts of a file without holding the whole in memory, unless it is a pipe. Its errors give
// the reason alone: use it inside About.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  ~InputFile();

  uint64_t size() const { return size_; }
  // The range must lie within `size`.
  void ReadAt(uint64_t offset, std::span<std::byte> bytes) const;

 private:
  std::unique_ptr<Descriptor> file_;  // Null if the contents are in `buffered_`.
  std::string buffered_;
  uint64_t size_ = 0;
};

// Empties a file and then adds to it. Nothing is buffered, so a crash loses nothing that was
// written and a forked child has nothing to write twice. Its errors give the reason alone.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  ~OutputFile();

  void Append(std::string_view bytes) const;
  // Some file systems tell of a full disk only here.
  void Close();

 private:
  std::unique_ptr<Descriptor> file_;
};

// Replaces the file at one stroke: after a crash, a full disk or an exception, the old file is
// whole. A symbolic link is followed, and an existing file keeps its permissions.
//
// Pipes, devices and descriptors (/dev/fd/3) cannot be replaced, so they are written directly. So
// is an empty file, which has nothing to lose and whose creator may mean to read it through the
// descriptor that mkstemp gave.
void WriteAtomically(const std::string& path, std::string_view bytes);

// The same for contents that `produce` hands to its sink in parts.
void WriteAtomically(const std::string& path, FunctionRef<void(ByteSink)> produce);

}  // namespace sennit
