#include "array/write_watch.h"

#include <vector>

#include "array/sparse.h"

namespace sennit {
namespace {

// Writing a sparse array changes its values in place, or gives it new ones.
NDArray ValuesOf(const NDArray& array) { return array.is_sparse() ? PartsOf(array).values : array; }

}  // namespace

struct WriteWatch::Versions : Var {
  Versions() { MarkPageable(); }
  std::unordered_map<uint64_t, uint64_t> by_buffer;
};

WriteWatch::WriteWatch(std::span<const NDArray> arrays) {
  std::unordered_map<Device*, std::vector<NDArray>> groups;
  for (const NDArray& array : arrays) groups[&array.device()].push_back(ValuesOf(array));
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the tasks are independent.
  for (const auto& [device, group] : groups) {
    const auto versions = by_device_[device] = std::make_shared<Versions>();
    Access access{.device = device, .writes = {versions.get()}};
    for (const NDArray& array : group) access.reads.push_back(&array.buffer());
    Engine::Get().Push(access, [versions, watched = group] {
      for (const NDArray& array : watched)
        versions->by_buffer[array.buffer().id()] = array.buffer().version();
    });
  }
}

bool WriteWatch::HasSeenWrite(const NDArray& array) const {
  const auto found = by_device_.find(&array.device());
  if (found == by_device_.end()) return true;
  Versions& versions = *found->second;
  const NDArray values = ValuesOf(array);
  Buffer& buffer = values.buffer();
  bool is_written = true;
  Engine::Get().RunAndWait(
      {.device = &array.device(), .reads = {&buffer}, .writes = {&versions}}, [&] {
        const auto noted = versions.by_buffer.find(buffer.id());
        is_written = noted == versions.by_buffer.end() || noted->second != buffer.version();
      });
  return is_written;
}

}  // namespace sennit
