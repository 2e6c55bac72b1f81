#include "base/per_thread.h"

#include <pthread.h>

#include <new>
#include <utility>
#include <vector>

namespace sennit {

void* HoldForThisThread(std::shared_ptr<void> object) {
  using Objects = std::vector<std::shared_ptr<void>>;
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    if (pthread_key_create(&key, [](void* held) { delete static_cast<Objects*>(held); }) != 0)
      throw std::bad_alloc();
    return key;
  }();
  auto* held = static_cast<Objects*>(pthread_getspecific(kKey));
  if (held == nullptr) pthread_setspecific(kKey, held = new Objects);
  return held->emplace_back(std::move(object)).get();
}

}  // namespace sennit
