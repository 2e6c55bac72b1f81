// Sums along the trees of trees.h.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <mutex>
#include <ranges>

#include "base/environment.h"
#include "kvstore/route.h"
#include "kvstore/trees.h"
#include "ops/attributes.h"

namespace sennit::kvstore {
namespace {

using Places = std::span<const Context>;

double PenaltyFromEnvironment() {
  constexpr const char* kName = "MXNET_KVSTORE_TREE_LINK_USAGE_PENALTY";
  const double penalty =
      About(kName, [] { return ParseNumber(EnvironmentText(kName).value_or("0.7")); });
  Require(penalty > 0 && penalty <= 1, "{} must be above 0 and at most 1, not {}", kName, penalty);
  return penalty;
}

LinkMatrix LinksBetween(Places places) {
  LinkMatrix links(places.size(), std::vector<double>(places.size()));
  for (size_t a = 0; a < places.size(); ++a) {
    for (size_t b = 0; b < places.size(); ++b) {
      if (a != b && !places[a].is_host() && !places[b].is_host())
        links[a][b] = DeviceFor(places[a]).LinkTo(DeviceFor(places[b]));
    }
  }
  return links;
}

void Log(const Tree& tree, Places places, const LinkMatrix& links) {
  std::vector<std::string> edges;
  for (const size_t device : tree.order | std::views::drop(1)) {
    const size_t parent = tree.parent[device];
    const bool is_linked = links[device][parent] > 0 && links[parent][device] > 0;
    edges.push_back(fmt::format("{} to {}{}", places[device], places[parent],
                                is_linked ? "" : " through the host"));
  }
  fmt::print(stderr, "kvstore tree from {}: {}\n", places[tree.root], fmt::join(edges, ", "));
}

std::vector<NDArray> Those(Arrays arrays, Context place) {
  std::vector<NDArray> found;
  std::ranges::copy_if(arrays, std::back_inserter(found),
                       [&](const NDArray& array) { return IsOn(array, place); });
  return found;
}

// Each device adds its own parts, and then the sums of its children as they become ready.
NDArray SumUp(const Tree& tree, Places places, Arrays parts) {
  std::vector<std::vector<NDArray>> terms;
  for (const Context place : places) terms.push_back(Those(parts, place));
  for (const size_t device : tree.order | std::views::drop(1) | std::views::reverse) {
    if (!terms[device].empty())
      terms[tree.parent[device]].push_back(AddAt(places[device], terms[device]));
  }
  return AddAt(places[tree.root], terms[tree.root]);
}

void CopyDown(const Tree& tree, Places places, const NDArray& sum, Arrays targets) {
  std::vector<NDArray> copies(places.size());
  copies[tree.root] = sum;
  for (const size_t device : tree.order) {
    const std::vector<NDArray> here = Those(targets, places[device]);
    NDArray& copy = copies[device];
    const auto is_below = [&](const NDArray& target) {
      for (size_t other = 0; other < places.size(); ++other) {
        if (!IsOn(target, places[other])) continue;
        while (other != device && other != tree.root) other = tree.parent[other];
        return other == device;
      }
      return false;
    };
    if (!copy && std::ranges::any_of(targets, is_below)) {
      copy = here.empty() ? NDArray(sum.shape(), sum.dtype(), places[device]) : here[0];
      Send(copies[tree.parent[device]], copy);
    }
    for (const NDArray& target : here) copy.CopyTo(target);
  }
}

class AlongTrees final : public Route {
 public:
  void Sum(Arrays parts, Arrays targets, Context home) override {
    const std::vector<Context> places = PlacesOf(home, parts, targets);
    const std::vector<Tree>& trees = TreesOver(places);
    const bool is_big = parts[0].size() > big_size_ && parts[0].size() >= std::ssize(places);
    const size_t count = is_big ? trees.size() : 1;
    // Slices share their array's variable, so a write before the last read would hold that up.
    std::vector<NDArray> sums;
    for (size_t i = 0; i < count; ++i)
      sums.push_back(SumUp(trees[i], places, SliceOfEach(parts, i, count)));
    for (size_t i = 0; i < count; ++i)
      CopyDown(trees[i], places, sums[i], SliceOfEach(targets, i, count));
  }

 private:
  const std::vector<Tree>& TreesOver(Places places) {
    std::vector<const Device*> devices;
    for (const Context place : places) devices.push_back(&DeviceFor(place));
    const std::scoped_lock lock(mutex_);
    std::vector<Tree>& trees = trees_[devices];
    if (trees.empty()) {
      const LinkMatrix links = LinksBetween(places);
      trees = GrowTrees(links, penalty_);
      for (size_t i = 0; logs_ && places.size() > 1 && i < trees.size(); ++i)
        Log(trees[i], places, links);
    }
    return trees;
  }

  const int64_t big_size_ =
      EnvironmentInteger("MXNET_KVSTORE_TREE_ARRAY_BOUND", 0, std::numeric_limits<int64_t>::max())
          .value_or(10'000'000);
  const double penalty_ = PenaltyFromEnvironment();
  const bool logs_ = EnvironmentSwitch("MXNET_KVSTORE_LOGTREE");
  std::mutex mutex_;
  std::map<std::vector<const Device*>, std::vector<Tree>> trees_;
};

}  // namespace

std::unique_ptr<Route> TreeRoute() { return std::make_unique<AlongTrees>(); }

}  // namespace sennit::kvstore
