// Finds the program for a call without compiling it again.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/tape.h"

namespace sennit {

// The bytes of everything that a program depends on.
class ProgramKey {
 public:
  template <class T>
  void Add(T value) {
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }
  void AddText(std::string_view text) { text.copy(Extend(text.size()), text.size()); }
  void AddCall(TensorRefs inputs, Context context, bool training);

  std::string_view text() const {
    return {spilled_.empty() ? local_.data() : spilled_.data(), size_};
  }

 private:
  // Returns the place of the new bytes.
  char* Extend(size_t count) {
    size_ += count;
    return size_ <= local_.size() ? local_.data() + size_ - count : Spill(count);
  }
  char* Spill(size_t count);

  std::array<char, 512> local_;  // Only the first size_ bytes are ever set.
  std::string spilled_;
  size_t size_ = 0;
};

// Keeps at least the `capacity` programs used last, and at most twice as many.
class ProgramCache {
 public:
  explicit ProgramCache(size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<const Program> Get(const ProgramKey& key,
                                     FunctionRef<std::shared_ptr<const Program>()> compile);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Generation =
      std::unordered_map<std::string, std::shared_ptr<const Program>, Hash, std::equal_to<>>;

  size_t capacity_;
  std::mutex mutex_;
  Generation young_;
  Generation old_;
};

// The context in which a call on these inputs runs. They must share a device.
Context ContextOfCall(std::string_view name, TensorRefs inputs, Context without_inputs);

std::vector<Type> TypesOf(TensorRefs inputs);

}  // namespace sennit
