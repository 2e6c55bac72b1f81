// Loops and branches. Each pass through a body is a call like any other, so the tape
// differentiates them, to any order.
#include <algorithm>
#include <map>

#include "base/address_space.h"
#include "base/numpy_shapes.h"
#include "ops/define.h"
#include "runtime/cached_op.h"
#include "runtime/driving.h"
#include "symbol/inference.h"

namespace sennit {
namespace {

std::vector<PartialShape> InferAll(const NumberedSymbol& symbol, std::span<const PartialShape> in) {
  return InferShapes(symbol, in);
}
std::vector<PartialType> InferAll(const NumberedSymbol& symbol, std::span<const PartialType> in) {
  return InferTypes(symbol, in);
}

// Remembers what inference found in nested subgraphs, for as long as that of the outermost lasts.
// A node is asked at least twice, so the time would otherwise double with each level.
template <class T>
std::vector<T> InferOnce(const NumberedSymbol& symbol, const std::vector<T>& inputs) {
  struct Finding {
    std::vector<T> inputs, values;
  };
  using Findings = std::multimap<const NumberedSymbol*, Finding>;
  static thread_local std::weak_ptr<Findings> current;
  std::shared_ptr<Findings> findings = current.lock();
  if (!findings) current = findings = std::make_shared<Findings>();
  for (auto [each, end] = findings->equal_range(&symbol); each != end; ++each) {
    if (each->second.inputs == inputs) return each->second.values;
  }
  std::vector<T> values = InferAll(symbol, std::span<const T>(inputs));
  findings->emplace(&symbol, Finding{inputs, values});
  return values;
}

// A subgraph, and how it is tied to the inputs of its node.
class Body {
 public:
  Body() = default;
  // `sources` has the node's input for each of the symbol's.
  Body(std::string_view name, const Symbol& symbol, const Shape& sources, size_t num_inputs,
       int64_t num_outputs)
      : graph_(std::make_unique<CachedOp>(symbol)), sources_(sources.begin(), sources.end()) {
    Require(sources.size() == graph_->symbol().inputs().size(),
            "the subgraph {} has {} inputs, but {} are listed for it", name,
            graph_->symbol().inputs().size(), sources.size());
    Require(std::ranges::all_of(sources_, [&](size_t source) { return source < num_inputs; }),
            "the inputs {} of the subgraph {} are not all among the node's {}", sources, name,
            num_inputs);
    Require(std::ssize(symbol.outputs()) == num_outputs, "the subgraph {} has {} outputs, not {}",
            name, symbol.outputs().size(), num_outputs);
  }

  // Adds to what is known of the node's inputs, and returns what is known of the outputs.
  template <class T>
  std::vector<T> Infer(std::vector<T>& inputs) const {
    const NumberedSymbol& symbol = graph_->symbol();
    std::vector<T> own;
    for (const size_t source : sources_) own.push_back(inputs[source]);
    const std::vector<T> values = InferOnce(symbol, own);
    for (size_t i = 0; i < own.size(); ++i)
      Unify(inputs[sources_[i]], values[symbol.inputs()[i].value]);
    std::vector<T> outputs;
    for (const Symbol::Entry& output : symbol.symbol().outputs())
      outputs.push_back(values[symbol.ValueOf(output)]);
    return outputs;
  }

  Tensors Run(TensorRefs inputs, Context context) const {
    SmallVector<Tensor*, 8> own;
    for (const size_t source : sources_) own.push_back(inputs[source]);
    return graph_->Run(own, {}, context);
  }

  // Waits for the one output.
  bool Holds(TensorRefs inputs, Context context) const {
    const NDArray condition = Run(inputs, context)[0].array;
    Require(condition.size() == 1, "the condition has shape {}, but must be one number",
            condition.shape());
    return !NonzeroPositions(condition).empty();
  }

  template <class T>
  static void Unify(T& known, const T& other) {
    if (!MergeFact(known, other))
      Fail("one value needs both {} and {}", DescribeFact(known), DescribeFact(other));
  }

 private:
  std::unique_ptr<CachedOp> graph_;
  std::vector<size_t> sources_;
};

struct NodeAttrs {
  int64_t num_args, num_outputs;
  size_t num_inputs = 0;

  void Declare(Schema& s) {
    s.Required("num_args", num_args, "The number of subgraphs and inputs.").AtLeast(1);
    s.Required("num_outputs", num_outputs, "The number of outputs.").AtLeast(1);
  }

  void CountInputs(const Bodies& bodies) {
    Require(num_args >= std::ssize(bodies), "num_args={} must count the {} subgraphs", num_args,
            bodies.size());
    num_inputs = CheckedSize(num_args) - bodies.size();
  }
};

// What the two loops share. The step gives rows of the stacked outputs, then the next states.
struct LoopAttrs : NodeAttrs {
  int64_t num_out_data;
  Body step;
  std::vector<size_t> states;  // The input that each state starts from.

  void Declare(Schema& s) {
    NodeAttrs::Declare(s);
    s.Required("num_out_data", num_out_data, "How many of the outputs are stacked.").AtLeast(0);
  }

  size_t num_stacks() const { return CheckedSize(num_out_data); }

  void CheckStates() const {
    Require(num_outputs - num_out_data == std::ssize(states),
            "{} outputs are not {} stacked ones and {} states", num_outputs, num_out_data,
            states.size());
  }
};

PartialType Stacked(const PartialType& row, PartialSize /*length*/) { return row; }
PartialShape Stacked(const PartialShape& row, PartialSize length) {
  if (row.Ranked() == nullptr) return {};
  PartialSizes sizes{length};
  for (const PartialSize& size : *row.Ranked()) sizes.push_back(size);
  return sizes;
}

// `inputs` are those of one step.
template <class T>
void InferLoop(const LoopAttrs& a, Facts<T>& facts, std::vector<T>& inputs, PartialSize length) {
  for (size_t i = 0; i < a.states.size(); ++i)
    Body::Unify(inputs[a.states[i]], facts.output(a.num_stacks() + i));
  const std::vector<T> outputs = a.step.Infer(inputs);
  for (size_t i = 0; i < a.num_stacks(); ++i) facts.SetOutput(i, Stacked(outputs[i], length));
  for (size_t i = 0; i < a.states.size(); ++i) {
    Body::Unify(inputs[a.states[i]], outputs[a.num_stacks() + i]);
    facts.SetOutput(a.num_stacks() + i, inputs[a.states[i]]);
  }
}

// One run of a loop.
class Loop {
 public:
  Loop(const LoopAttrs& attrs, TensorRefs inputs, Context context)
      : inputs(inputs.begin(), inputs.end()),
        attrs_(attrs),
        context_(context),
        rows_(attrs.num_stacks()) {}

  void Step() {
    // Small steps never wait, and it is a wait that lets the program look for Ctrl-C.
    constexpr int64_t kStepsBetweenWaits = 4096;
    if (++steps_ % kStepsBetweenWaits == 0) Engine::Get().RunAndWait({}, [] {});
    results_ = attrs_.step.Run(inputs, context_);
    for (size_t i = 0; i < rows_.size(); ++i) rows_[i].push_back(std::move(results_[i]));
    for (size_t i = 0; i < attrs_.states.size(); ++i)
      inputs[attrs_.states[i]] = &results_[rows_.size() + i];
  }

  std::vector<Tensor> Finish(int64_t length) const {
    std::vector<Tensor> outputs;
    const std::vector<ArraySpec> specs = RowSpecs();
    for (size_t i = 0; i < rows_.size(); ++i) {
      ArraySpec whole{specs[i].dtype, {length}};
      for (const int64_t size : specs[i].shape) whole.shape.push_back(size);
      outputs.push_back(About(fmt::format("the steps' output {}", i),
                              [&] { return Stack(rows_[i], whole, context_); }));
    }
    for (const size_t state : attrs_.states)
      outputs.push_back(results_.empty() ? CopyOf(*inputs[state], context_) : *inputs[state]);
    return outputs;
  }

  std::vector<Tensor*> inputs;  // Of the next step.

 private:
  std::vector<ArraySpec> RowSpecs() const {
    std::vector<ArraySpec> specs;
    if (!results_.empty() || rows_.empty()) {
      for (const auto& rows : rows_)
        specs.push_back({rows[0].array.dtype(), rows[0].array.shape()});
      return specs;
    }
    std::vector<PartialShape> shapes;
    std::vector<PartialType> types;
    for (const Tensor* input : inputs) {
      shapes.emplace_back(input->array.shape());
      types.emplace_back(input->array.dtype());
    }
    shapes = attrs_.step.Infer(shapes);
    types = attrs_.step.Infer(types);
    for (size_t i = 0; i < rows_.size(); ++i) {
      const std::optional<Shape> shape = shapes[i].Complete();
      if (!shape) Fail("no step ran, and so the shape of output {} is unknown", i);
      specs.push_back({types[i].value_or(DType::kFloat32), *shape});
    }
    return specs;
  }

  const LoopAttrs& attrs_;
  Context context_;
  std::vector<std::vector<Tensor>> rows_;
  Tensors results_;  // Of the last step.
  int64_t steps_ = 0;
};

// The inputs are the sequences, the states, and the rest.
struct ForeachAttrs : LoopAttrs {
  Shape in_state_locs, in_data_locs, remain_locs;

  void Declare(Schema& s) {
    LoopAttrs::Declare(s);
    s.Required("in_state_locs", in_state_locs, "The body's input for each state.");
    s.Required("in_data_locs", in_data_locs, "The body's input for each sequence.");
    s.Required("remain_locs", remain_locs, "The body's input for each further input.");
  }

  size_t num_sequences() const { return in_data_locs.size(); }
};

void PrepareForeach(ForeachAttrs& a, const Bodies& bodies) {
  a.CountInputs(bodies);
  Require(a.num_sequences() > 0, "it needs a sequence to loop over");
  Shape sources(a.num_sequences() + a.in_state_locs.size() + a.remain_locs.size(), -1);
  Require(sources.size() == a.num_inputs, "it has {} inputs, but places for {}", a.num_inputs,
          sources.size());
  int64_t input = 0;
  for (const Shape* places : {&a.in_data_locs, &a.in_state_locs, &a.remain_locs}) {
    for (const int64_t place : *places) {
      Require(place >= 0 && place < std::ssize(sources), "the body has no input {}", place);
      if (places == &a.in_state_locs) a.states.push_back(input);
      sources[place] = input++;
    }
  }
  a.step = Body("fn", *bodies[0], sources, a.num_inputs, a.num_outputs);
  a.CheckStates();
}

void InferForeachShapes(const ForeachAttrs& a, ShapeFacts& shapes) {
  std::vector<PartialShape> inputs = shapes.inputs();
  PartialShape length = PartialSizes(1);
  for (size_t i = 0; i < a.num_sequences(); ++i) {
    const PartialSizes* sizes = shapes.input(i).Ranked();
    if (sizes == nullptr) continue;
    Require(!sizes->empty() && length.Merge(PartialSizes{(*sizes)[0]}),
            "the sequences must have one length, but one has shape {}", shapes.input(i));
    inputs[i] = sizes->size() > 1 || UsesNumpyShapes()
                    ? PartialSizes(sizes->begin() + 1, sizes->end())
                    : PartialSizes{1};
  }
  const PartialSize steps = (*length.Ranked())[0];
  InferLoop(a, shapes, inputs, steps);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const PartialSizes* sizes = shapes.input(i).Ranked();
    if (i >= a.num_sequences()) {
      shapes.SetInput(i, inputs[i]);
    } else if (sizes != nullptr && sizes->size() > 1) {
      shapes.SetInput(i, Stacked(inputs[i], steps));
    }
  }
}

void InferForeachTypes(const ForeachAttrs& a, TypeFacts& types) {
  std::vector<PartialType> inputs = types.inputs();
  InferLoop(a, types, inputs, std::nullopt);
  for (size_t i = 0; i < inputs.size(); ++i) types.SetInput(i, inputs[i]);
}

std::vector<Tensor> RunForeach(const ForeachAttrs& a, TensorRefs in, Context context) {
  Loop loop(a, in, context);
  std::vector<std::vector<Tensor>> sequences;
  for (size_t i = 0; i < a.num_sequences(); ++i) {
    sequences.push_back(Unstack(*in[i]));
    Require(sequences[i].size() == sequences[0].size(), "the sequences have the lengths {} and {}",
            sequences[0].size(), sequences[i].size());
  }
  const size_t length = sequences[0].size();
  for (size_t step = 0; step < std::max<size_t>(length, 1); ++step) {
    for (size_t i = 0; i < sequences.size(); ++i) {
      if (length == 0) {  // Only the form of a row matters.
        const NDArray& empty = in[i]->array;
        sequences[i].push_back({NDArray(RowShape(empty.shape()), empty.dtype(), context)});
      }
      loop.inputs[i] = &sequences[i][step];
    }
    if (length > 0) loop.Step();
  }
  return loop.Finish(static_cast<int64_t>(length));
}

struct WhileAttrs : LoopAttrs {
  int64_t max_iterations;
  Shape cond_input_locs, func_input_locs, func_var_locs;
  Body condition;

  void Declare(Schema& s) {
    LoopAttrs::Declare(s);
    s.Required("max_iterations", max_iterations, "The most steps, and the stacks' length.")
        .AtLeast(0);
    s.Required("cond_input_locs", cond_input_locs, "The node's input for each of the condition's.");
    s.Required("func_input_locs", func_input_locs, "The node's input for each of the body's.");
    s.Required("func_var_locs", func_var_locs, "The body's input for each state.");
  }
};

// One input may start several states, and serve as a constant too. So the states get places of
// their own, after the inputs.
void PrepareWhile(WhileAttrs& a, const Bodies& bodies) {
  a.CountInputs(bodies);
  Shape tested = a.cond_input_locs;
  Shape stepped = a.func_input_locs;
  for (const Shape* sources : {&tested, &stepped}) {
    for (const int64_t source : *sources)
      Require(source >= 0 && std::cmp_less(source, a.num_inputs), "it has no input {}", source);
  }
  for (const int64_t place : a.func_var_locs) {
    Require(place >= 0 && place < std::ssize(stepped), "the body has no input {}", place);
    a.states.push_back(a.num_inputs + a.states.size());
    stepped[place] = static_cast<int64_t>(a.states.back());
    std::ranges::replace(tested, a.func_input_locs[place], stepped[place]);
  }
  const size_t num_places = a.num_inputs + a.states.size();
  a.condition = Body("cond", *bodies[0], tested, num_places, 1);
  a.step = Body("func", *bodies[1], stepped, num_places, a.num_outputs);
  a.CheckStates();
}

// The input that each place starts from.
std::vector<size_t> Origins(const WhileAttrs& a) {
  std::vector<size_t> origins;
  for (size_t i = 0; i < a.num_inputs; ++i) origins.push_back(i);
  for (const int64_t place : a.func_var_locs) origins.push_back(a.func_input_locs[place]);
  return origins;
}

constexpr auto kInferWhile = []<class T>(const WhileAttrs& a, Facts<T>& facts) {
  const std::vector<size_t> origins = Origins(a);
  std::vector<T> inputs;
  for (const size_t origin : origins) inputs.push_back(facts.input(origin));
  a.condition.Infer(inputs);
  InferLoop(a, facts, inputs, a.max_iterations);
  for (size_t i = 0; i < inputs.size(); ++i) facts.SetInput(origins[i], inputs[i]);
};

std::vector<Tensor> RunWhile(const WhileAttrs& a, TensorRefs in, Context context) {
  std::vector<Tensor*> inputs;
  for (const size_t origin : Origins(a)) inputs.push_back(in[origin]);
  Loop loop(a, inputs, context);
  for (int64_t step = 0; step < a.max_iterations && a.condition.Holds(loop.inputs, context); ++step)
    loop.Step();
  return loop.Finish(a.max_iterations);
}

struct CondAttrs : NodeAttrs {
  Shape cond_input_locs, then_input_locs, else_input_locs;
  Body condition, then_branch, else_branch;

  void Declare(Schema& s) {
    NodeAttrs::Declare(s);
    s.Required("cond_input_locs", cond_input_locs, "The node's input for each of the condition's.");
    s.Required("then_input_locs", then_input_locs, "The same for the branch taken if it holds.");
    s.Required("else_input_locs", else_input_locs, "The same for the other branch.");
  }
};

void PrepareCond(CondAttrs& a, const Bodies& bodies) {
  a.CountInputs(bodies);
  a.condition = Body("cond", *bodies[0], a.cond_input_locs, a.num_inputs, 1);
  a.then_branch = Body("then_branch", *bodies[1], a.then_input_locs, a.num_inputs, a.num_outputs);
  a.else_branch = Body("else_branch", *bodies[2], a.else_input_locs, a.num_inputs, a.num_outputs);
}

constexpr auto kInferCond = []<class T>(const CondAttrs& a, Facts<T>& facts) {
  std::vector<T> inputs = facts.inputs();
  a.condition.Infer(inputs);
  const std::vector<T> first = a.then_branch.Infer(inputs);
  const std::vector<T> second = a.else_branch.Infer(inputs);
  for (size_t i = 0; i < first.size(); ++i) {
    T output = first[i];
    if (!MergeFact(output, second[i]))
      Fail("output {} has {} in one branch and {} in the other", i, DescribeFact(first[i]),
           DescribeFact(second[i]));
    facts.SetOutput(i, output);
  }
  for (size_t i = 0; i < inputs.size(); ++i) facts.SetInput(i, inputs[i]);
};

std::vector<Tensor> RunCond(const CondAttrs& a, TensorRefs in, Context context) {
  const Body& branch = a.condition.Holds(in, context) ? a.then_branch : a.else_branch;
  const Tensors outputs = branch.Run(in, context);
  return {outputs.begin(), outputs.end()};
}

template <class A>
Define<A> DefineWithBodies(const char* name, const char* doc, void (*prepare)(A&, const Bodies&),
                           size_t num_bodies) {
  return Define<A>(name, doc)
      .Prepare(prepare, num_bodies)
      .Variadic(
          "data", [](const A& a) { return a.num_inputs; },
          [](const A&, size_t i) { return InputSpec(fmt::format("arg{}", i)); })
      .NamedOutputs([](const A& a) { return CheckedSize(a.num_outputs); },
                    [](const A& a, size_t i) {
                      return a.num_outputs == 1 ? "output" : fmt::format("output{}", i);
                    });
}

const OperatorFamily kFamily([] {
  DefineWithBodies("_foreach", "The node that `contrib.foreach` makes.", PrepareForeach, 1)
      .Shapes(InferForeachShapes)
      .Types(InferForeachTypes)
      .Drive(RunForeach);
  DefineWithBodies("_while_loop", "The node that `contrib.while_loop` makes.", PrepareWhile, 2)
      .Shapes(kInferWhile)
      .Types(kInferWhile)
      .Drive(RunWhile);
  DefineWithBodies("_cond", "The node that `contrib.cond` makes.", PrepareCond, 3)
      .Shapes(kInferCond)
      .Types(kInferCond)
      .Drive(RunCond);
});

}  // namespace
}  // namespace sennit
