#include "compile/recomputation.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "compile/rewrite.h"
#include "prim/map.h"
#include "prim/markers.h"

namespace sennit {
namespace {

// Dinic's algorithm for the greatest flow.
class Network {
 public:
  static constexpr size_t kSource = 0;
  static constexpr size_t kSink = 1;
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  explicit Network(size_t vertices) : edges_from_(vertices) {}

  void Connect(size_t from, size_t to, int64_t capacity = kUnlimited) {
    edges_from_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    edges_from_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  // By vertex: whether it lies on the sink's side of the least cut that is nearest to the sink.
  std::vector<bool> Cut() {
    for (Measure(); distances_[kSource] != kFar; Measure()) {
      next_edges_.assign(edges_from_.size(), 0);
      while (FillPath()) {
      }
    }
    std::vector<bool> side;
    for (const size_t distance : distances_) side.push_back(distance != kFar);
    return side;
  }

 private:
  struct Edge {  // Edges 2i and 2i + 1 are each other's reverses.
    size_t to;
    int64_t room;
  };
  static constexpr size_t kFar = std::numeric_limits<size_t>::max();

  void Measure() {
    distances_.assign(edges_from_.size(), kFar);
    distances_[kSink] = 0;
    std::vector<size_t> queue{kSink};
    for (size_t i = 0; i < queue.size(); ++i) {
      for (const size_t edge : edges_from_[queue[i]]) {
        const size_t from = edges_[edge].to;
        if (edges_[edge ^ 1].room == 0 || distances_[from] != kFar) continue;
        distances_[from] = distances_[queue[i]] + 1;
        queue.push_back(from);
      }
    }
  }

  // Fills one shortest path from the source to the sink. Returns false if none is left.
  bool FillPath() {
    std::vector<size_t> path;  // Of edges.
    for (size_t vertex = kSource; vertex != kSink;
         vertex = path.empty() ? kSource : edges_[path.back()].to) {
      if (const std::optional<size_t> edge = NextEdge(vertex)) {
        path.push_back(*edge);
        continue;
      }
      if (path.empty()) return false;
      distances_[vertex] = kFar;  // A dead end.
      path.pop_back();
    }
    int64_t flow = kUnlimited;
    for (const size_t edge : path) flow = std::min(flow, edges_[edge].room);
    for (const size_t edge : path) {
      edges_[edge].room -= flow;
      edges_[edge ^ 1].room += flow;
    }
    return true;
  }

  // The first that has room, and leads closer to the sink.
  std::optional<size_t> NextEdge(size_t vertex) {
    for (size_t& next = next_edges_[vertex]; next < edges_from_[vertex].size(); ++next) {
      const size_t edge = edges_from_[vertex][next];
      if (edges_[edge].room > 0 && distances_[edges_[edge].to] == distances_[vertex] - 1)
        return edge;
    }
    return std::nullopt;
  }

  std::vector<Edge> edges_;
  std::vector<SmallVector<size_t, 4>> edges_from_;
  std::vector<size_t> distances_;  // To the sink.
  std::vector<size_t> next_edges_;
};

bool IsElementwise(const Graph& graph, const Graph::Node& node) {
  if (node.As<Map>() != nullptr) return true;
  if (node.outputs.size() != 1) return false;
  Builder b;
  std::vector<Value> inputs;
  for (const ValueId input : node.inputs) inputs.push_back(b.Input(graph.types[input]));
  const Value simpler = node.primitive->Decompose(b, inputs);
  return simpler && std::ranges::all_of(b.Finish({&simpler, 1}).nodes, &Graph::Node::As<Map>);
}

int64_t ElementsOf(const Graph& graph, ValueId value) {
  return Product(graph.types[value].shape).value();
}

// By node: whether it is cheap to run again.
std::vector<bool> CheapNodes(const Graph& graph, const std::vector<bool>& is_shared) {
  constexpr int64_t kLeastElements = 4096;  // Smaller values cost less to keep.
  // A chain is made again all at once, so a long one, as through a recurrence, would save nothing.
  constexpr int kLongestChain = 16;
  std::vector<bool> cheap;
  std::vector<int> depths(graph.types.size());
  for (const Graph::Node& node : graph.nodes) {
    const ValueId value = node.outputs[0];
    int depth = 0;
    for (const ValueId input : node.inputs) depth = std::max(depth, depths[input]);
    cheap.push_back(IsFreeToRemake(node) ||
                    (!is_shared[value] && ElementsOf(graph, value) >= kLeastElements &&
                     depth < kLongestChain && IsElementwise(graph, node)));
    if (cheap.back()) depths[value] = IsFreeToRemake(node) ? depth : depth + 1;
  }
  return cheap;
}

}  // namespace

bool IsFreeToRemake(const Graph::Node& node) {
  return IsAlias(node) || (node.inputs.empty() && node.As<Map>() != nullptr);
}

std::vector<bool> SharedWithCaller(const Graph& graph) {
  std::vector<bool> is_shared(graph.types.size());
  for (const ValueId input : graph.inputs) is_shared[input] = true;
  for (const ValueId output : graph.outputs) is_shared[output] = true;
  return is_shared;
}

// Each value is an edge whose capacity is the cost of keeping it. A cut then separates what cannot
// be made again from what is needed.
std::vector<bool> NodesToRecompute(const Graph& forward, std::span<const ValueId> needed) {
  const auto made = [](ValueId value) { return 2 + 2 * size_t{value}; };
  const auto available = [&](ValueId value) { return made(value) + 1; };
  const std::vector<bool> is_shared = SharedWithCaller(forward);
  std::vector<bool> recomputed = CheapNodes(forward, is_shared);
  std::vector<bool> is_free(forward.types.size());  // It is kept, and the caller has it too.
  for (const ValueId value : needed) is_free[value] = is_shared[value];
  Network network(made(static_cast<ValueId>(forward.types.size())));
  for (const ValueId value : needed) network.Connect(available(value), Network::kSink);
  for (ValueId value = 0; value < forward.types.size(); ++value) {
    const Graph::Node* node = forward.Producer(value);
    const auto bytes =
        static_cast<int64_t>(ElementsOf(forward, value) * SizeOf(forward.types[value].dtype));
    const bool cannot_be_kept = node != nullptr && IsFreeToRemake(*node);
    network.Connect(made(value), available(value),
                    cannot_be_kept ? Network::kUnlimited : (is_free[value] ? 0 : bytes));
    if (node == nullptr || !recomputed[forward.producers[value]]) {
      network.Connect(Network::kSource, made(value));
      continue;
    }
    for (const ValueId input : node->inputs) network.Connect(available(input), made(value));
  }
  const std::vector<bool> is_behind_cut = network.Cut();
  for (size_t i = 0; i < recomputed.size(); ++i)
    recomputed[i] = recomputed[i] && !IsFreeToRemake(forward.nodes[i]) &&
                    is_behind_cut[made(forward.nodes[i].outputs[0])];
  return recomputed;
}

Graph DelayRecomputation(const Graph& backward, size_t num_saved) {
  Builder b;
  std::vector<Value> copies(backward.types.size());
  std::vector<bool> needs_cotangent(backward.types.size());
  for (size_t i = 0; i < backward.inputs.size(); ++i) {
    copies[backward.inputs[i]] = b.Input(backward.types[backward.inputs[i]]);
    needs_cotangent[backward.inputs[i]] = i >= num_saved;
  }
  const auto copy_of = [&](ValueId wanted) {
    for (std::vector<ValueId> stack{wanted}; !copies[wanted];) {
      const Graph::Node& node = *backward.Producer(stack.back());
      const ValueId* missing =
          std::ranges::find_if(node.inputs, [&](ValueId x) { return !copies[x]; });
      if (missing != node.inputs.end()) {
        stack.push_back(*missing);
        continue;
      }
      AppendCopy(b, node, copies);
      stack.pop_back();
    }
    return copies[wanted];
  };
  for (const Graph::Node& node : backward.nodes) {
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return needs_cotangent[input]; }))
      continue;
    for (const ValueId output : node.outputs) needs_cotangent[output] = true;
    copy_of(node.outputs[0]);
  }
  return FinishCopy(backward, b, copy_of);
}

}  // namespace sennit
