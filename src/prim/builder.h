// Appends primitives to a graph. Lowerings, gradient rules and compiler passes all write with it.
#pragma once

#include <deque>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "prim/graph.h"

namespace sennit {

class Builder;

// A value in the graph being built, or nothing.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, ValueId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return builder_ != nullptr; }
  Builder& builder() const { return *builder_; }
  ValueId id() const { return id_; }

  // These references last as long as the builder.
  const Type& type() const;
  const Dims& shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }
  size_t rank() const { return shape().size(); }
  // The size of an axis; a negative one counts from the end.
  const Dim& dim(int64_t axis) const { return shape()[NormalizeAxis(axis, rank())]; }

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = 0;
};

using Values = std::span<const Value>;

std::vector<Type> TypesOf(Values values);

class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;  // Values point to their builder.
  Builder& operator=(const Builder&) = delete;

  Value Input(Type type);

  // Adds a node, unless an equal one exists, and returns its outputs.
  std::vector<Value> ApplyAll(std::shared_ptr<const Primitive> primitive, Values inputs);
  Value Apply(std::shared_ptr<const Primitive> primitive, Values inputs) {
    return ApplyAll(std::move(primitive), inputs)[0];
  }
  // b.Make<Transposition>({x}, order)
  template <class P, class... Settings>
  Value Make(std::initializer_list<Value> inputs, Settings&&... settings) {
    return Apply(std::make_shared<const P>(std::forward<Settings>(settings)...), inputs);
  }

  // Has the program leave `value` in the memory of `target`, which must be an input. `target`
  // itself goes on meaning the old values.
  void Assign(Value target, Value value);
  // The last value assigned to `value`, or else `value`.
  Value Latest(Value value);

  // Null for an input. The pointer lasts until the next node is added.
  const Graph::Node* Producer(Value value) const { return graph_.Producer(value.id()); }

  // Marks the nodes added from now on.
  void SetLabel(Label label) { label_ = std::move(label); }
  void SetLabel(std::string label) {
    label_ = std::make_shared<const std::string>(std::move(label));
  }

  // A number that tells one random node from the others.
  uint32_t NewRandomStream() { return random_streams_++; }

  // The graph so far, less the nodes that neither the outputs nor the updates need.
  Graph Finish(Values outputs) const;

 private:
  friend class Value;
  Value NewValue(Type type, int32_t producer);

  Graph graph_;  // Its types are in types_, where they do not move.
  std::deque<Type> types_;
  std::unordered_map<std::string, size_t> known_nodes_;
  std::unordered_map<ValueId, size_t> update_of_;
  Label label_;
  uint32_t random_streams_ = 0;
};

inline const Type& Value::type() const { return builder_->types_[id_]; }

}  // namespace sennit
