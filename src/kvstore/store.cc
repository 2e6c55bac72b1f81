#include "kvstore/store.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "distributed/collectives.h"
#include "distributed/job.h"
#include "engine/pacing.h"
#include "engine/priority.h"
#include "kvstore/peers.h"
#include "runtime/arithmetic.h"
#include "runtime/sparse_entries.h"
#include "runtime/sparse_fallback.h"

namespace sennit::kvstore {
namespace {

void RequireOneKind(const Key& key, const Key& other) {
  if (key.index() == other.index()) return;
  Fail("a kvstore cannot have both integers and strings as keys, such as {} and {}", Named(key),
       Named(other));
}

// One item for each key, in the order of their first mention.
std::vector<Item> Grouped(Items items) {
  std::vector<Item> grouped;
  std::map<Key, size_t> positions;
  for (const Item& item : items) {
    if (item.arrays.empty()) Fail("the key {} needs at least one array", Named(item.key));
    const auto [found, is_new] = positions.try_emplace(item.key, grouped.size());
    if (is_new) grouped.push_back({item.key, {}});
    std::ranges::copy(item.arrays, std::back_inserter(grouped[found->second].arrays));
  }
  return grouped;
}

bool SumsOnDevices(std::string_view type) {
  return type == "nccl" || type.find("device") != std::string_view::npos;
}

std::unique_ptr<Route> RouteFor(std::string_view type) {
  if (!SumsOnDevices(type)) return CentralRoute();
  if (type == "nccl" || type.starts_with("dist")) return CollectiveRoute();
  return EnvironmentSwitch("MXNET_KVSTORE_USETREE") ? TreeRoute() : DirectRoute();
}

}  // namespace

std::span<const std::string_view> Store::Types() {
  static constexpr auto kTypes = std::to_array<std::string_view>(
      {"device", "local", "nccl", "local_allreduce_cpu", "local_allreduce_device",
       "local_update_cpu", "dist", "dist_sync", "dist_device_sync", "dist_sync_device",
       "dist_async", "dist_device_async", "dist_async_device"});
  return kTypes;
}

Store::Store(std::string type)
    : type_(std::move(type)), sums_on_host_(!SumsOnDevices(type_)), route_(RouteFor(type_)) {
  if (std::ranges::count(Types(), type_) == 0)
    Fail("no kvstore is named '{}'; choose from {}", Excerpt(type_), fmt::join(Types(), ", "));
  if (!type_.starts_with("dist")) return;
  distributed::Job::Join();
  peers_ = type_.find("async") == std::string::npos ? Replicas() : Shards();
}

Store::~Store() = default;

int Store::rank() const { return peers_ ? distributed::Job::Join().rank() : 0; }
int Store::num_workers() const { return peers_ ? distributed::Job::Join().size() : 1; }

void Store::Init(Items values) {
  const std::vector<Item> items = Grouped(values);
  {
    const std::scoped_lock lock(mutex_);
    for (const Item& item : items) {
      RequireOneKind(item.key, entries_.empty() ? items[0].key : entries_.begin()->first);
      if (item.arrays.size() > 1 || entries_.contains(item.key))
        Fail("the key {} can be initialized only once, with one array", Named(item.key));
    }
  }
  for (const Item& item : items) Adopt(item.key, item.arrays[0]);
}

void Store::Adopt(const Key& key, const NDArray& value) {
  const NDArray copy = value.Copy(PlaceFor(key, value));
  Keep(key, peers_ ? peers_->Adopt(key, copy) : copy);
}

void Store::Set(const Key& key, const NDArray& value) {
  const NDArray copy = value.Copy(PlaceFor(key, value));
  if (peers_) peers_->Set(key, copy);
  Keep(key, copy);
}

void Store::Lend(const Key& key, const NDArray& value) {
  const PacingScope burst(peers_ ? Pacing::kUnbounded : CurrentPacing());  // As in PushToPeers.
  if (value.is_sparse() || value.context() != PlaceFor(key, value)) return Set(key, value);
  if (peers_) peers_->Set(key, value);
  Keep(key, value);
}

Context Store::PlaceFor(const Key& key, const NDArray& value) {
  const std::scoped_lock lock(mutex_);
  if (!entries_.empty()) RequireOneKind(key, entries_.begin()->first);
  const auto found = entries_.find(key);
  const Context first_place = sums_on_host_ ? Context{} : value.context();
  return found == entries_.end() ? first_place : found->second.home.value_or(first_place);
}

void Store::Keep(const Key& key, NDArray value) {
  const std::scoped_lock lock(mutex_);
  entries_[key].value = std::move(value);
}

void Store::Push(Items parts, const Updater& updater, int priority) {
  PushPull(parts, {}, updater, priority);
}

void Store::Pull(Items targets, int priority) { PushPull({}, targets, {}, priority); }

void Store::PushPull(Items parts, Items targets, const Updater& updater, int priority,
                     Agreement agreement) {
  const std::vector<Item> pushed = Matched(parts);
  std::vector<Item> wanted = Matched(targets);
  for (const auto& [key, arrays] : pushed) {
    for (const NDArray& array : arrays) {
      if (array.dtype() != arrays[0].dtype())
        Fail("the key {} cannot sum {} and {}", Named(key), arrays[0].dtype(), array.dtype());
    }
  }
  const ModeScope unrecorded({false, CurrentModes().training});
  const PriorityScope urgency(priority);
  // With several keys, the target of one may be a part of the next, and is written last.
  const bool is_direct = pushed.size() == 1 && wanted.size() == 1 && pushed[0].key == wanted[0].key;
  std::vector<NDArray> none;
  std::vector<NDArray> fetched;
  if (peers_) {
    if (updater && agreement.updater.empty()) agreement.updater = "an updater";
    if (!pushed.empty()) PushToPeers(pushed, updater, agreement);
    std::vector<Peers::Wish> wishes;
    for (const Item& item : wanted) wishes.push_back({item.key});
    if (!wanted.empty()) fetched = peers_->Fetch(wishes);
  } else {
    for (const Item& item : pushed) PushOne(item, updater, is_direct ? wanted[0].arrays : none);
  }
  for (size_t i = 0; i < wanted.size(); ++i)
    PullOne(fetched.empty() ? ValueOf(wanted[i].key) : fetched[i], wanted[i].arrays);
}

void Store::PullRows(Items targets, Items rows, int priority) {
  const std::vector<Item> wanted = Matched(targets);
  const std::vector<Item> chosen = Grouped(rows);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto& [key, arrays] = wanted[i];
    if (i >= chosen.size() || chosen[i].key != key || chosen[i].arrays.size() != arrays.size())
      Fail("the key {} needs row numbers for each of its {} targets", Named(key), arrays.size());
    for (const NDArray& target : arrays) {
      if (target.storage() != Storage::kRowSparse)
        Fail("rows of the key {} need a row_sparse array, not a {} one", Named(key),
             target.storage());
    }
  }
  const ModeScope unrecorded({false, CurrentModes().training});
  const PriorityScope urgency(priority);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const NDArray value = ValueOf(wanted[i].key);
    for (size_t j = 0; j < wanted[i].arrays.size(); ++j) {
      const NDArray& target = wanted[i].arrays[j];
      const Peers::Wish wish{wanted[i].key, chosen[i].arrays[j]};
      const std::vector<NDArray> fetched =
          peers_ ? peers_->Fetch({&wish, 1}) : std::vector<NDArray>();
      const NDArray kept = fetched.empty() ? Retained(value, wish.rows) : fetched[0];
      SetParts(target, PartsOf(InType(kept, target.dtype())));
    }
  }
}

void Store::SetCompression(const Attributes& settings) {
  const TwoBitCode code(settings);
  const std::scoped_lock lock(mutex_);
  code_ = code;
  for (auto& [key, entry] : entries_) entry.residuals.clear();
}

void Store::Barrier() {
  if (peers_) distributed::Share({"a kvstore's barrier"});
}

void Store::Serve(Service service) {
  if (peers_) peers_->Serve(std::move(service));
}

std::vector<std::string> Store::Reports() {
  return peers_ ? peers_->Reports() : std::vector<std::string>();
}

std::vector<Item> Store::Matched(Items items) {
  std::vector<Item> grouped = Grouped(items);
  for (const auto& [key, arrays] : grouped) {
    const Shape shape = ValueOf(key).shape();
    for (const NDArray& array : arrays) {
      if (array.shape() != shape)
        Fail("the key {} has shape {}, not {}", Named(key), shape, array.shape());
    }
  }
  return grouped;
}

NDArray Store::ValueOf(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) Fail("the key {} has not been initialized", Named(key));
  return found->second.value;
}

Context Store::HomeOf(const Item& pushed) {
  const std::scoped_lock lock(mutex_);
  std::optional<Context>& home = entries_.at(pushed.key).home;
  if (!home) home = sums_on_host_ ? Context{} : pushed.arrays[0].context();
  return *home;
}

NDArray Store::ResidualOf(const Item& pushed, size_t position) {
  const NDArray& part = pushed.arrays[position];
  const Context context = part.context();
  const size_t earlier =
      std::ranges::count(std::span(pushed.arrays).first(position), context, &NDArray::context);
  const std::tuple sender(context.type, context.id, earlier);
  std::unique_lock lock(mutex_);
  NDArray residual = entries_.at(pushed.key).residuals[sender];
  if (residual && residual.size() == part.size() && residual.dtype() == ComputeType(part.dtype()))
    return residual;
  lock.unlock();
  residual = TwoBitCode::NewResidual(part);
  lock.lock();
  return entries_.at(pushed.key).residuals[sender] = residual;
}

std::optional<TwoBitCode> Store::CodeFor(const Item& pushed) {
  if (pushed.arrays[0].size() == 0 || pushed.arrays[0].is_sparse()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return code_;
}

// Codes cannot be added, so each goes straight home and is expanded there.
std::vector<NDArray> Store::Arrived(const Item& pushed, Context home) {
  const std::optional<TwoBitCode> code = CodeFor(pushed);
  if (!code) return pushed.arrays;
  std::vector<NDArray> expanded;
  for (size_t i = 0; i < pushed.arrays.size(); ++i) {
    const NDArray& part = pushed.arrays[i];
    const NDArray bits = code->Encode(part, ResidualOf(pushed, i));
    expanded.push_back(code->Decode(Bring(bits, home), {part.dtype(), part.shape()}));
  }
  return {AddAt(home, expanded)};
}

void Store::PushOne(const Item& pushed, const Updater& updater, std::vector<NDArray>& targets) {
  const Context home = HomeOf(pushed);
  const bool is_sparse = std::ranges::any_of(pushed.arrays, &NDArray::is_sparse);
  const NDArray sum = is_sparse ? SparseSum(pushed.arrays, home)
                                : NDArray(pushed.arrays[0].shape(), pushed.arrays[0].dtype(), home);
  if (!is_sparse) {
    std::vector<NDArray> filled = {sum};
    if (!updater) {
      const auto fits = [&](const NDArray& target) {
        return target.dtype() == sum.dtype() && !target.is_sparse();
      };
      std::ranges::copy_if(targets, std::back_inserter(filled), fits);
      std::erase_if(targets, fits);
    }
    route_->Sum(Arrived(pushed, home), filled, home);
  }
  Apply(pushed.key, sum, updater);
}

void Store::PushToPeers(Items pushed, const Updater& updater, const Agreement& agreement) {
  std::vector<NDArray> sums;
  {
    // The transfers must be pushed before the backward pass has made their gradients.
    const PacingScope burst(Pacing::kUnbounded);
    std::vector<Contribution> contributions;
    for (const auto& [key, parts] : pushed) {
      Contribution own{key, parts[0], HomeOf({key, parts})};
      if (parts.size() > 1 && std::ranges::any_of(parts, &NDArray::is_sparse)) {
        own.sum = SparseSum(parts, own.home);
      } else if (parts.size() > 1) {
        own.sum = NDArray(parts[0].shape(), parts[0].dtype(), own.home);
        route_->Sum(parts, {&own.sum, 1}, own.home);
      }
      const Item whole{key, {own.sum}};
      own.code = CodeFor(whole);
      if (own.code) own.bits = own.code->Encode(own.sum, ResidualOf(whole, 0));
      contributions.push_back(std::move(own));
    }
    sums = peers_->Push(contributions, agreement);
  }
  for (size_t i = 0; i < sums.size(); ++i)
    Apply(pushed[i].key, std::exchange(sums[i], {}), updater);
}

void Store::Apply(const Key& key, const NDArray& sum, const Updater& updater) {
  NDArray value = updater ? ValueOf(key) : sum;
  if (value.context() != sum.context()) value = value.Copy(sum.context());
  Keep(key, value);
  if (updater) updater(key, sum, value);
}

void Store::PullOne(const NDArray& value, Arrays wanted) {
  std::map<DType, std::vector<NDArray>> by_type;
  for (const NDArray& target : wanted) {
    if (value.is_sparse() || target.is_sparse()) {
      CopyValues(InType(value, target.dtype()), target);
    } else {
      by_type[target.dtype()].push_back(target);
    }
  }
  for (const auto& [dtype, targets] : by_type) {
    const NDArray source = InType(value, dtype);
    route_->Sum({&source, 1}, targets, source.context());
  }
}

}  // namespace sennit::kvstore
