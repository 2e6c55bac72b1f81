#include "c_api/handles.h"

#include <mutex>
#include <unordered_map>

#include "base/os_process.h"

namespace sennit::c_api {
namespace {

// Garbage collectors take small numbers for broken pointers, and JavaScript's integers end at 2^53.
constexpr uintptr_t kFirstHandle = uintptr_t{1} << (sizeof(void*) == 8 ? 46 : 16);

// No object is destroyed under the mutex, as that may run foreign code.
struct Table {
  std::mutex mutex;
  std::unordered_map<uintptr_t, std::shared_ptr<Object>> objects;
  uintptr_t next = kFirstHandle;

  // Never destroyed: programs free handles in static destructors.
  static Table& Get() {
    static Table* const table = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      AddForkHandlers({[] { Get().mutex.lock(); }, unlock, unlock});
      return new Table;
    }();
    return *table;
  }
};

thread_local ObjectsInUse* innermost_use = nullptr;

}  // namespace

ObjectsInUse::ObjectsInUse() : outer_(std::exchange(innermost_use, this)) {}
ObjectsInUse::~ObjectsInUse() { innermost_use = outer_; }

void* AddObject(std::unique_ptr<Object> object) {
  const std::shared_ptr<Object> shared = std::move(object);
  Table& table = Table::Get();
  const std::scoped_lock lock(table.mutex);
  // With 32 bits the numbers may wrap.
  while (table.next < kFirstHandle || table.objects.contains(table.next)) ++table.next;
  table.objects.emplace(table.next, shared);
  return reinterpret_cast<void*>(table.next++);
}

Object* FindObject(const void* handle) {
  Table& table = Table::Get();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.objects.find(reinterpret_cast<uintptr_t>(handle));
  if (found == table.objects.end()) return nullptr;
  if (innermost_use != nullptr) innermost_use->objects_.push_back(found->second);
  return found->second.get();
}

void DropObject(const void* handle) {
  Table& table = Table::Get();
  std::unique_lock lock(table.mutex);
  const auto entry = table.objects.extract(reinterpret_cast<uintptr_t>(handle));
  lock.unlock();
}

void FailHandle(const void* handle, std::string_view kind) {
  Fail("{} is needed, but the handle {}", kind,
       handle == nullptr               ? "is null"
       : FindObject(handle) != nullptr ? "is of another kind"
                                       : "has been freed, or is none at all");
}

}  // namespace sennit::c_api
