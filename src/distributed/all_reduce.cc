// AllReduce: its buckets, and the three ways in which one may travel.
#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "distributed/gpu_sums.h"
#include "distributed/task.h"
#include "engine/pacing.h"

namespace sennit::distributed {
namespace {

// Up to this many bytes from all members, the terms of a reduction go with the offers.
constexpr size_t kOfferedBytes = size_t{32} << 10;
// A bucket is full once each member's slice of it is this large.
constexpr size_t kSliceBytes = size_t{256} << 10;

void Pack(const Arrays& arrays, Bytes packed) {
  for (const NDArray& array : arrays) {
    CopyBytes(BytesOf(array), packed);
    packed = packed.subspan(array.bytes());
  }
}

void Unpack(Bytes packed, const Arrays& arrays) {
  for (const NDArray& array : arrays) {
    CopyBytes(packed.first(array.bytes()), BytesOf(array));
    packed = packed.subspan(array.bytes());
  }
}

struct Bucket {
  size_t first;  // The position of its first array in the call.
  Arrays sources = {}, targets = {};
  size_t bytes = 0;
};

// By position: whether an earlier one has the same source and target. A reduction in place must not
// be applied to its own result.
std::vector<bool> FindRepeats(const Call& call, std::span<const NDArray> sources,
                              std::span<const NDArray> targets) {
  std::vector<size_t> order;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].bytes() > 0) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::tuple(targets[i].buffer().id(), targets[i].byte_offset(), i);
  });
  std::vector<bool> repeats(targets.size());
  for (size_t k = 1; k < order.size(); ++k) {
    const size_t earlier = order[k - 1];
    const size_t i = order[k];
    if (!targets[i].Overlaps(targets[earlier])) continue;
    Require(targets[i].IsSameMemory(targets[earlier]) && sources[i].IsSameMemory(sources[earlier]),
            "{}: the results of arrays {} and {} would overlap", call.name, earlier, i);
    repeats[i] = true;
  }
  return repeats;
}

// A large array goes alone, and so needs no packing and does not wait for others.
std::vector<Bucket> Bucketed(std::span<const NDArray> sources, std::span<const NDArray> targets,
                             const std::vector<bool>& repeats, size_t full) {
  std::vector<Bucket> buckets;
  std::map<DType, size_t> filling;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (repeats[i]) continue;
    const NDArray& source = sources[i];
    size_t chosen = buckets.size();
    if (source.bytes() < full) chosen = filling.try_emplace(source.dtype(), chosen).first->second;
    if (chosen == buckets.size()) buckets.push_back({i});
    Bucket& bucket = buckets[chosen];
    bucket.sources.push_back(source);
    bucket.targets.push_back(targets[i]);
    bucket.bytes += source.bytes();
    if (bucket.sources.size() > 1 && bucket.bytes >= full) filling.erase(source.dtype());
  }
  return buckets;
}

void ReduceWithOffers(Task& task, const Bucket& bucket, const Reduction& reduction) {
  task.collective().note = [bucket] {
    std::string note(bucket.bytes, 0);
    Pack(bucket.sources, std::as_writable_bytes(std::span(note)));
    return note;
  };
  task.Then([=, seat = task.seat()](Round& round) {
    std::vector<const std::byte*> terms(seat.num_members);
    for (size_t i = 0; i < terms.size(); ++i)
      terms[i] = reinterpret_cast<const std::byte*>(round.note_of(i).data());
    const Bytes result = std::as_writable_bytes(std::span(round.note_of(seat.member)));
    Combine(reduction, bucket.sources[0].dtype(), terms, result);
    Unpack(result, bucket.targets);
  });
}

// For arrays on the host.
Steps StepsInSlices(Seat seat, const Arrays& sources, const Arrays& targets,
                    const Reduction& reduction) {
  const DType dtype = sources[0].dtype();
  int64_t count = 0;
  for (const NDArray& each : sources) count += each.size();
  const bool is_packed = sources.size() > 1;
  const NDArray source = is_packed ? NDArray({count}, dtype, Context{}) : sources[0];
  const NDArray target = is_packed ? source : targets[0];
  const std::vector<int64_t> shares = Slices::Even(count, seat.num_members);
  const Slices slices(shares, SizeOf(dtype));
  const int64_t first = std::accumulate(shares.begin(), shares.begin() + seat.member, int64_t{0});
  Steps steps =
      ReduceSteps(seat, source, slices, target.View({shares[seat.member]}, first), reduction);
  steps.splice(steps.end(), GatherSteps(seat, target, slices));
  if (is_packed) {
    steps.emplace_front([=](Round& /*round*/) { Pack(sources, BytesOf(source)); });
    steps.emplace_back([=](Round& /*round*/) { Unpack(BytesOf(target), targets); });
  }
  return steps;
}

void ReduceBucket(Task task, Bucket bucket, const Reduction& reduction) {
  const Seat seat = task.seat();
  const bool is_small = bucket.bytes * seat.num_members <= kOfferedBytes;
  if (!is_small && CanSumOnGpus(task, bucket.sources, bucket.targets, reduction)) {
    SumOnGpus(task, bucket.sources, bucket.targets, reduction,
              [=](const Arrays& copies) { return StepsInSlices(seat, copies, copies, reduction); });
    std::move(task).Push();
    return;
  }
  for (NDArray& source : bucket.sources) source = task.Read(source);
  for (NDArray& target : bucket.targets) target = task.Write(target);
  if (is_small) {
    ReduceWithOffers(task, bucket, reduction);
  } else {
    task.Then(StepsInSlices(seat, bucket.sources, bucket.targets, reduction));
  }
  std::move(task).Push();
}

}  // namespace

void AllReduce(const Call& call, std::span<const NDArray> sources, std::span<const NDArray> targets,
               const Reduction& reduction) {
  Require(sources.size() == targets.size(), "{} has {} arrays, but {} for the results", call.name,
          sources.size(), targets.size());
  const auto label_of = [&](size_t i) {
    return call.labels.empty() ? fmt::format("array {}", i) : call.labels.at(i);
  };
  std::string manifest = fmt::format("{} arrays", sources.size());
  for (size_t i = 0; i < sources.size(); ++i) RequireAlike(call, sources[i], targets[i]);
  const std::vector<bool> repeats = FindRepeats(call, sources, targets);
  for (size_t i = 0; i < sources.size(); ++i) {
    manifest += fmt::format("\n{} of {} for {}{}", reduction, TypeOf(sources[i]), label_of(i),
                            repeats[i] ? ", which is listed again" : "");
  }
  std::vector<Bucket> buckets = Bucketed(sources, targets, repeats, kSliceBytes * NumMembers(call));
  if (sources.empty()) return;
  if (sources.size() == 1 && call.labels.empty()) {
    return ReduceBucket(Task(call, fmt::format("{} of {}", reduction, TypeOf(sources[0]))),
                        std::move(buckets[0]), reduction);
  }

  // All buckets must be pushed before the backward pass has made their gradients.
  const PacingScope burst(Pacing::kUnbounded);
  // Ranks with different lists would have different buckets, so the lists are compared first.
  const NDArray verdict = Scratch(0);
  const auto is_agreed = std::make_shared<bool>(false);
  Task comparison(call, manifest + "\nreductions");
  comparison.Write(verdict);
  comparison.Then([is_agreed](Round& /*round*/) { *is_agreed = true; });
  std::move(comparison).Push();
  for (Bucket& bucket : buckets) {
    Task task({fmt::format("{}, from {}", call.name, label_of(bucket.first)), call.group},
              "its bucket");
    task.Read(verdict);
    task.collective().is_expected = is_agreed;
    ReduceBucket(std::move(task), std::move(bucket), reduction);
  }
}

}  // namespace sennit::distributed
