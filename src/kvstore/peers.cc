#include "kvstore/peers.h"

#include <atomic>

#include "base/numpy_shapes.h"
#include "io/params.h"
#include "runtime/arithmetic.h"

namespace sennit::kvstore {

int Peers::number() {
  static std::atomic<int> count = 0;
  std::call_once(is_numbered_, [this] { number_ = ++count; });
  return number_;
}

std::string Peers::SubjectOf(const Key& key) {
  // Not Named, whose excerpts of long keys may be equal.
  const auto* text = std::get_if<std::string>(&key);
  return fmt::format("the key {} of kvstore {}",
                     text != nullptr ? fmt::format("{:?}", *text) : Named(key), number());
}

std::string Named(const Key& key) {
  const auto* text = std::get_if<std::string>(&key);
  return text != nullptr ? fmt::format("'{}'", Excerpt(*text))
                         : std::to_string(std::get<int64_t>(key));
}

std::string BytesToSend(const NDArray& array) {
  const NumpyShapeScope exact_shapes(true);
  return ArrayToBytes(array.device().is_host() ? array : array.Copy(Context{}));
}

NDArray SparseSum(std::span<const NDArray> arrays, Context home) {
  std::vector<NDArray> terms;
  for (const NDArray& array : arrays) terms.push_back(array.Copy(home));
  return SumOf(terms);
}

}  // namespace sennit::kvstore
