// Tells whether arrays have been written since some point of the program.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "array/ndarray.h"

namespace sennit {

class WriteWatch {
 public:
  // It does not wait, and sees the writes that are pushed from now on.
  explicit WriteWatch(std::span<const NDArray> arrays);

  // Waits for the array. One that is not watched counts as written.
  bool HasSeenWrite(const NDArray& array) const;

 private:
  struct Versions;
  std::unordered_map<const Device*, std::shared_ptr<Versions>> by_device_;
};

}  // namespace sennit
