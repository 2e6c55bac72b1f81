#include "kvstore/route.h"

#include <algorithm>
#include <limits>

#include "base/environment.h"
#include "runtime/arithmetic.h"

namespace sennit::kvstore {
namespace {

constexpr int64_t kNoBound = std::numeric_limits<int64_t>::max();

class Direct final : public Route {
 public:
  explicit Direct(int64_t big_size) : big_size_(big_size) {}

  void Sum(Arrays parts, Arrays targets, Context home) override {
    std::vector<Context> places = PlacesOf(home, parts, targets);
    if (parts[0].size() <= big_size_ || parts[0].size() < std::ssize(places)) places = {home};
    // Slices share their array's variable, so a write before the last read would hold that up.
    std::vector<NDArray> sums;
    for (size_t i = 0; i < places.size(); ++i)
      sums.push_back(AddAt(places[i], SliceOfEach(parts, i, places.size())));
    for (size_t i = 0; i < places.size(); ++i) {
      for (const NDArray& target : SliceOfEach(targets, i, places.size())) Send(sums[i], target);
    }
  }

 private:
  int64_t big_size_;
};

}  // namespace

std::unique_ptr<Route> CentralRoute() { return std::make_unique<Direct>(kNoBound); }

std::unique_ptr<Route> DirectRoute() {
  return std::make_unique<Direct>(
      EnvironmentInteger("MXNET_KVSTORE_BIGARRAY_BOUND", 0, kNoBound).value_or(1'000'000));
}

bool IsOn(const NDArray& array, Context place) { return &array.device() == &DeviceFor(place); }

void Send(const NDArray& source, const NDArray& target) {
  const bool is_between_gpus =
      !source.device().is_host() && !target.device().is_host() && !IsOn(source, target.context());
  source.CopyTo(target, is_between_gpus ? std::optional(StreamKind::kCommunication) : std::nullopt);
}

NDArray Bring(const NDArray& array, Context place) {
  if (IsOn(array, place)) return array;
  const NDArray copy(array.shape(), array.dtype(), place);
  Send(array, copy);
  return copy;
}

NDArray AddAt(Context place, Arrays terms) {
  std::vector<NDArray> near;
  for (const NDArray& term : terms) near.push_back(Bring(term, place));
  return SumOf(near);
}

std::vector<Context> PlacesOf(Context home, Arrays parts, Arrays targets) {
  std::vector<Context> places = {home};
  for (const Arrays arrays : {parts, targets}) {
    for (const NDArray& array : arrays) {
      if (std::ranges::none_of(places, [&](Context place) { return IsOn(array, place); }))
        places.push_back(array.context());
    }
  }
  return places;
}

std::vector<NDArray> SliceOfEach(Arrays arrays, size_t index, size_t count) {
  std::vector<NDArray> slices;
  for (const NDArray& array : arrays) {
    const auto start = [&](size_t slice) {
      return array.size() * static_cast<int64_t>(slice) / static_cast<int64_t>(count);
    };
    slices.push_back(array.View({start(index + 1) - start(index)}, start(index)));
  }
  return slices;
}

}  // namespace sennit::kvstore
