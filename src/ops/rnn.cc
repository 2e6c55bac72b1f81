// The fused recurrent layers.
#include "base/limits.h"
#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "ops/quantized.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/movement_primitives.h"
#include "prim/recurrent_stack.h"
#include "prim/split.h"

namespace sennit {
namespace {

struct RnnAttrs {
  int64_t state_size, num_layers;
  bool bidirectional, state_outputs, lstm_state_clip_nan, use_sequence_length;
  std::string mode;
  double p;
  std::optional<int64_t> projection_size;
  std::optional<double> lstm_state_clip_min, lstm_state_clip_max;

  void Declare(Schema& s) {
    s.Required("state_size", state_size, "The number of units in a layer.").AtLeast(1);
    s.Required("num_layers", num_layers, "The number of stacked layers.").Within(1, 1 << 12);
    s.Optional("bidirectional", bidirectional, "False",
               "Whether each layer also runs backwards, and outputs both results side by side.");
    s.Required("mode", mode, "The kind of cell.").OneOf({"gru", "lstm", "rnn_relu", "rnn_tanh"});
    s.Optional("p", p, "0", "The probability of dropout between layers, in training.").Within(0, 1);
    s.Optional("state_outputs", state_outputs, "False", "Whether to also return the last states.");
    s.Optional("projection_size", projection_size, "None",
               "For 'lstm': the size to which a further matrix brings each output.")
        .AtLeast(1);
    s.Optional("lstm_state_clip_min", lstm_state_clip_min, "None", "The least value of a cell.");
    s.Optional("lstm_state_clip_max", lstm_state_clip_max, "None", "The greatest value of a cell.");
    s.Optional("lstm_state_clip_nan", lstm_state_clip_nan, "False",
               "Whether clipping turns NaN into the least value.");
    s.Optional("use_sequence_length", use_sequence_length, "False",
               "Whether `sequence_length` is given. Beyond a sequence's end its states stand "
               "still and its outputs are 0.");
  }

  bool IsLstm() const { return mode == "lstm"; }
  CellKind Kind() const {
    if (IsLstm()) return CellKind::kLstm;
    if (mode == "gru") return CellKind::kGru;
    return mode == "rnn_relu" ? CellKind::kRelu : CellKind::kTanh;
  }
  std::optional<RecurrenceSettings::Clipping> Clipping() const {
    if (!lstm_state_clip_min || !lstm_state_clip_max) return std::nullopt;
    return {{*lstm_state_clip_min, *lstm_state_clip_max, lstm_state_clip_nan}};
  }
  int64_t Directions() const { return bidirectional ? 2 : 1; }
  int64_t Cells() const { return num_layers * Directions(); }
  int64_t OutputSize() const { return projection_size.value_or(state_size); }
  size_t LengthsInput() const { return IsLstm() ? 4 : 3; }

  // Of the arrays in the flat vector, in its order: each cell's matrices, then each cell's biases.
  std::vector<Dims> ParameterShapes(const Dim& input_size) const {
    const Dim rows = Dim(state_size) * GatesOf(Kind());
    std::vector<Dims> shapes;
    for (int64_t cell = 0; cell < Cells(); ++cell) {
      shapes.push_back({rows, cell < Directions() ? input_size : Dim(OutputSize()) * Directions()});
      shapes.push_back({rows, OutputSize()});
      if (projection_size) shapes.push_back({OutputSize(), state_size});
    }
    shapes.insert(shapes.end(), 2 * Cells(), Dims{rows});
    return shapes;
  }
};

void InferRnnShapes(const RnnAttrs& a, ShapeFacts& shapes) {
  Require(a.IsLstm() || !(a.projection_size || a.lstm_state_clip_min || a.lstm_state_clip_max),
          "projection and clipping are for 'lstm', not '{}'", a.mode);
  Require(a.lstm_state_clip_min.has_value() == a.lstm_state_clip_max.has_value() &&
              a.lstm_state_clip_min <= a.lstm_state_clip_max,
          "lstm_state_clip_min and lstm_state_clip_max must both be given, and be in order");
  shapes.SetInput(0, PartialSizes(3));
  const PartialSizes data = *shapes.input(0).Ranked();
  PartialSize parameters;
  if (data[2]) {
    Dim total;
    for (const Dims& shape : a.ParameterShapes(*data[2])) total = total + Product(shape);
    parameters = total.value();
  }
  shapes.SetInput(1, {parameters});
  shapes.SetOutput(0, {data[0], data[1], CheckedMul(a.OutputSize(), a.Directions())});
  for (size_t i = 0; i < (a.IsLstm() ? 2 : 1); ++i) {
    const PartialShape state{a.Cells(), data[1], i == 0 ? a.OutputSize() : a.state_size};
    shapes.SetInput(2 + i, state);
    shapes.SetOutput(1 + i, state);
  }
  if (a.use_sequence_length) shapes.SetInput(a.LengthsInput(), {data[1]});
}

void InferRnnTypes(const RnnAttrs& a, TypeFacts& types) {
  types.Tie(0, a.LengthsInput() - 1);
  types.SetOutput(1, types.output());
  types.SetOutput(2, types.output());
  if (a.use_sequence_length && !types.inputs().back())
    types.SetInput(a.LengthsInput(), types.output());
}

// The vectors that x was just joined from, if they have these sizes. Gluon's layers join their
// weights, which this spares two copies in each direction.
std::vector<Value> JoinedParts(Value x, const Dims& sizes) {
  const Graph::Node* join = x.builder().Producer(x);
  const auto* concatenation = join == nullptr ? nullptr : join->As<Concatenation>();
  if (concatenation == nullptr || concatenation->axis() != 0) return {};
  std::vector<Value> parts;
  for (const ValueId input : join->inputs) parts.emplace_back(x.builder(), input);
  const auto size_of = [](Value part) { return Product(part.shape()); };
  return std::ranges::equal(parts, sizes, {}, size_of) ? parts : std::vector<Value>();
}

// The parts that Split would give, each from a node of its own.
std::vector<Value> SliceApart(Value vector, const Dims& sizes) {
  std::vector<Value> parts;
  Dim start;
  for (const Dim& size : sizes)
    parts.push_back(Slice(vector, {{std::exchange(start, start + size), size}}));
  return parts;
}

// Consecutive parts of x's elements, in these shapes. A split has the cheaper gradient, but
// inference prepares each weight on its own, and would repeat the whole split for it.
std::vector<Value> Unpack(Value x, const std::vector<Dims>& shapes, bool training = true) {
  Dims sizes;
  for (const Dims& shape : shapes) sizes.push_back(Product(shape));
  std::vector<Value> parts = JoinedParts(x, sizes);
  const Value vector = Reshape(x, {Product(x.shape())});
  if (parts.empty()) parts = training ? Split(vector, 0, sizes) : SliceApart(vector, sizes);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = Widen(Reshape(parts[i], shapes[i]));
  return parts;
}

// A sequence with zeros beyond each sample's length.
Value CutTo(Value lengths, Value sequence, int64_t steps) {
  const Value times = Reshape(Iota(sequence.builder(), steps), {steps, 1, 1});
  const Value inside = Cast(Call<fn::Less>(times, lengths), sequence.dtype());
  const Value by_step = Reshape(sequence, {steps, lengths.dim(0), sequence.dim(1)});
  return Reshape(Call<fn::Select>(inside, by_step, 0), sequence.shape());
}

std::vector<Value> StatesByCell(Value states) {
  return Unpack(states, std::vector(states.dim(0).value(), Dims{states.dim(1), states.dim(2)}));
}

// The sequence and the last states, each as one matrix.
std::vector<Value> RunLayers(OpBuilder& b, const RnnAttrs& a, Values in, Value x, int64_t steps,
                             Values parameters) {
  const Dim batch = in[2].dim(1);
  if (!b.training && !a.use_sequence_length && !a.projection_size && !a.Clipping()) {
    std::vector<Value> inputs{x};
    for (const Value states : in.subspan(2))
      inputs.push_back(Widen(Reshape(states, {batch * a.Cells(), states.dim(2)})));
    inputs.insert(inputs.end(), parameters.begin(), parameters.end());
    return b.ApplyAll(
        std::make_shared<RecurrentStack>(a.Kind(), steps, a.num_layers, a.Directions()), inputs);
  }
  const Value lengths = a.use_sequence_length ? Reshape(AsIndices(in.back()), {batch, 1}) : Value();
  const auto after_layer = [&](int64_t layer, Value y) {
    if (lengths) y = CutTo(lengths, y, steps);
    return layer + 1 < a.num_layers && b.training && a.p > 0 ? DropAtRandom(y, a.p, y.shape()) : y;
  };
  const StackValues end = RunStack(
      {a.Kind(), steps, a.num_layers, a.Directions(), a.Clipping()},
      {x, StatesByCell(in[2]), a.IsLstm() ? StatesByCell(in[3]) : std::vector<Value>(a.Cells())},
      parameters, lengths, after_layer, b.training);
  return {end.sequence, Concatenate(end.hidden, 0),
          a.IsLstm() ? Concatenate(end.memory, 0) : Value()};
}

std::vector<Value> LowerRnn(OpBuilder& b, const RnnAttrs& a, Values in) {
  const Value data = WideFloats(in[0]);
  const int64_t steps = data.dim(0).value();
  Require(steps >= 1, "the data need at least one step");
  // A projection is written out step by step, for each cell.
  Require(!a.projection_size || steps <= kMaxUnrolledSteps / a.Cells(),
          "{} steps of {} cells with a projection are over the limit of {} in all", steps,
          a.Cells(), kMaxUnrolledSteps);
  const Dim batch = data.dim(1).value();
  if (b.only_shapes) {
    const Dims sequence{steps, batch, in[2].dim(2) * a.Directions()};
    return {Full(b, {in[0].dtype(), sequence}, 0), in[2], a.IsLstm() ? in[3] : Value()};
  }
  const std::vector<Value> rows =
      RunLayers(b, a, in, Reshape(data, {batch * steps, data.dim(2)}), steps,
                Unpack(in[1], a.ParameterShapes(data.dim(2).value()), b.training));
  const auto result = [&](size_t i, const Dim& count) {
    return Reshape(Cast(rows[i], in[0].dtype()), {count, batch, rows[i].dim(1)});
  };
  return {result(0, steps), result(1, a.Cells()), a.IsLstm() ? result(2, a.Cells()) : Value()};
}

struct ParameterConcatAttrs {
  int64_t num_args, dim;

  void Declare(Schema& s) {
    s.Required("num_args", num_args, "The number of inputs.");
    s.Optional("dim", dim, "1", "The axis along which to join them.");
  }
};

// The inputs of unknown size share equally what the others leave of the output: they are the
// first layer's input weights, one for each direction.
void InferParameterConcat(const ParameterConcatAttrs& a, ShapeFacts& shapes) {
  const PartialSizes* output = shapes.output().Ranked();
  if (output == nullptr) return;
  PartialSizes sizes = *output;
  const size_t axis = NormalizeAxis(a.dim, sizes.size());
  PartialSize rest = std::exchange(sizes[axis], std::nullopt);
  std::vector<size_t> open;
  for (size_t i = 0; i < shapes.inputs().size(); ++i) {
    shapes.SetInput(i, sizes);
    const PartialSize size = (*shapes.input(i).Ranked())[axis];
    if (!size) open.push_back(i);
    if (size && rest) *rest -= *size;
  }
  if (!rest || open.empty() || open.size() > 2) return;
  Require(*rest >= 0 && *rest % std::ssize(open) == 0,
          "the inputs cannot make up a result of shape {}", shapes.output());
  sizes[axis] = *rest / std::ssize(open);
  for (const size_t i : open) shapes.SetInput(i, sizes);
}

size_t CountRnnOutputs(const RnnAttrs& a) { return !a.state_outputs ? 1 : a.IsLstm() ? 3 : 2; }

const OperatorFamily kFamily([] {
  Define<RnnAttrs>(
      "RNN",
      "Runs stacked recurrent layers over data of shape (steps, batch, features). The flat "
      "`parameters` hold the input, state and projection weights of each layer and direction in "
      "turn, and then their input and state biases.")
      .Inputs({"data", Parameter("parameters"), "state", When(&RnnAttrs::IsLstm, "state_cell"),
               When(&RnnAttrs::use_sequence_length, true, "sequence_length")})
      .Outputs({"output", "state_output", "statecell_output"}, CountRnnOutputs)
      .Shapes(InferRnnShapes)
      .Types(InferRnnTypes)
      .Lower(LowerRnn);

  Define<ParameterConcatAttrs>(
      "_rnn_param_concat", "Concat for RNN's parameters, whose sizes may follow from the result's.")
      .Variadic("data")
      .Shapes(InferParameterConcat)
      .Lower([](OpBuilder& /*b*/, const ParameterConcatAttrs& a, Values in) {
        return Concatenate(in, NormalizeAxis(a.dim, in[0].rank()));
      });

  Define<RnnAttrs>(
      "_contrib_quantized_rnn",
      "RNN, in float32, on uint8 data that stand for (data - data_shift) / data_scale.")
      .Inputs({"data", Parameter("parameters"), "state", When(&RnnAttrs::IsLstm, "state_cell"),
               "data_scale", "data_shift"})
      .Outputs({"output", "state_output", "statecell_output"}, CountRnnOutputs)
      .Shapes([](const RnnAttrs& a, ShapeFacts& shapes) {
        Require(!a.use_sequence_length, "quantized data cannot have a sequence_length");
        InferRnnShapes(a, shapes);
        for (const size_t i : {a.LengthsInput(), a.LengthsInput() + 1}) shapes.SetInput(i, {1});
      })
      .Types([](const RnnAttrs& /*a*/, TypeFacts& types) {
        types.SetInput(0, DType::kUInt8);
        types.SetOutput(0, DType::kFloat32);
        InferRanges(types, 1);
      })
      .Lower([](OpBuilder& b, const RnnAttrs& a, Values in) {
        std::vector<Value> floats(in.begin(), in.end() - 2);
        floats[0] = (Cast(in[0], DType::kFloat32) - in.back()) / in[in.size() - 2];
        return LowerRnn(b, a, floats);
      });
});

}  // namespace
}  // namespace sennit
