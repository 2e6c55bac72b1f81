// Straight-line programs of primitives, in which each value is assigned once.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/dim.h"
#include "base/dtype.h"

namespace sennit {

class Primitive;

struct Type {
  DType dtype = DType::kFloat32;
  Dims shape;

  friend bool operator==(const Type&, const Type&) = default;
};

inline std::string format_as(const Type& type) {
  return fmt::format("{}{}", type.dtype, type.shape);
}

using ValueId = uint32_t;
using ValueIds = SmallVector<ValueId, 4>;
// Names the operator, and the symbol's node, that errors should mention.
using Label = std::shared_ptr<const std::string>;

struct Graph {
  struct Node {
    std::shared_ptr<const Primitive> primitive;
    ValueIds inputs;
    ValueIds outputs;
    Label label;

    // The primitive, if it is a P.
    template <class P>
    const P* As() const {
      return dynamic_cast<const P*>(primitive.get());
    }
  };

  // When the program ends, the memory of input number `input` holds `value`.
  struct Update {
    size_t input;
    ValueId value;
  };

  static constexpr int32_t kNoNode = -1;

  std::vector<Node> nodes;         // Each after those it uses.
  std::vector<Type> types;         // By value.
  std::vector<int32_t> producers;  // By value: its node, or kNoNode for an input.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Update> updates;

  // Null for an input.
  const Node* Producer(ValueId value) const {
    return producers[value] == kNoNode ? nullptr : &nodes[producers[value]];
  }

  // The outputs, then the values of the updates.
  std::vector<ValueId> Results() const;

  // By value: how often the results, and the nodes that they need, use it.
  std::vector<int> CountUses() const;
};

// One line for each node.
std::string format_as(const Graph& graph);

}  // namespace sennit
