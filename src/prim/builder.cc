#include "prim/builder.h"

#include <algorithm>

#include "prim/markers.h"
#include "prim/primitive.h"

namespace sennit {

std::vector<Type> TypesOf(Values values) {
  std::vector<Type> types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

Value Builder::NewValue(Type type, int32_t producer) {
  Shape known;
  for (const Dim& dim : type.shape) known.push_back(dim.is_constant() ? dim.value() : 1);
  ByteSize(known, type.dtype);  // Refuses what no array could hold.
  types_.push_back(std::move(type));
  graph_.producers.push_back(producer);
  return {*this, static_cast<ValueId>(types_.size() - 1)};
}

Value Builder::Input(Type type) {
  const Value input = NewValue(std::move(type), Graph::kNoNode);
  graph_.inputs.push_back(input.id());
  return input;
}

std::vector<Value> Builder::ApplyAll(std::shared_ptr<const Primitive> primitive, Values inputs) {
  Graph::Node node{std::move(primitive), {}, {}, label_};
  for (const Value input : inputs) node.inputs.push_back(input.id());
  std::string key = fmt::format("{} {}", node.primitive->Describe(), fmt::join(node.inputs, " "));
  auto known = known_nodes_.find(key);
  // Each of two equal losses sends a gradient, whereas one would ignore its doubled cotangent.
  if (known == known_nodes_.end() || IsLoss(node)) {
    const size_t index = graph_.nodes.size();
    for (Type& type : node.primitive->Infer(TypesOf(inputs))) {
      node.outputs.push_back(NewValue(std::move(type), static_cast<int32_t>(index)).id());
    }
    graph_.nodes.push_back(std::move(node));
    known = known_nodes_.insert_or_assign(std::move(key), index).first;
  }
  std::vector<Value> outputs;
  for (const ValueId output : graph_.nodes[known->second].outputs)
    outputs.emplace_back(*this, output);
  return outputs;
}

void Builder::Assign(Value target, Value value) {
  Require(target.dtype() == value.dtype() && MayEqual(target.shape(), value.shape()),
          "cannot store {} in a state of type {}", value.type(), target.type());
  auto known = update_of_.find(target.id());
  if (known == update_of_.end()) {
    const auto input = std::ranges::lower_bound(graph_.inputs, target.id());
    Require(input != graph_.inputs.end() && *input == target.id(),
            "a state that is updated must be a variable, not the result of an operator");
    graph_.updates.push_back({static_cast<size_t>(input - graph_.inputs.begin()), value.id()});
    known = update_of_.emplace(target.id(), graph_.updates.size() - 1).first;
  }
  const size_t update = known->second;
  graph_.updates[update].value = value.id();
  update_of_[value.id()] = update;  // So that assigning to Latest(target) reaches the input too.
}

Value Builder::Latest(Value value) {
  const auto known = update_of_.find(value.id());
  return known == update_of_.end() || Producer(value) != nullptr
             ? value
             : Value(*this, graph_.updates[known->second].value);
}

Graph Builder::Finish(Values outputs) const {
  Graph all = graph_;
  all.types.assign(types_.begin(), types_.end());
  for (const Value output : outputs) all.outputs.push_back(output.id());
  const std::vector<int> uses = all.CountUses();

  Graph live;
  std::vector<ValueId> renamed(all.types.size());
  const auto define = [&](ValueId& value, int32_t producer) {
    live.types.push_back(std::move(all.types[value]));
    live.producers.push_back(producer);
    value = renamed[value] = static_cast<ValueId>(live.types.size() - 1);
  };
  live.inputs = all.inputs;
  for (ValueId& input : live.inputs) define(input, Graph::kNoNode);
  for (Graph::Node& node : all.nodes) {
    if (std::ranges::none_of(node.outputs, [&](ValueId value) { return uses[value] > 0; }))
      continue;
    for (ValueId& input : node.inputs) input = renamed[input];
    for (ValueId& output : node.outputs) define(output, static_cast<int32_t>(live.nodes.size()));
    live.nodes.push_back(std::move(node));
  }
  for (const ValueId output : all.outputs) live.outputs.push_back(renamed[output]);
  for (const Graph::Update& update : all.updates) {
    live.updates.push_back({update.input, renamed[update.value]});
  }
  return live;
}

}  // namespace sennit
