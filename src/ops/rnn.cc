// The fused recurrent layers. The lowering unrolls time.
#include "ops/define.h"
#include "ops/layers.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/split.h"

namespace sennit {
namespace {

// Bounds the size of the unrolled graph: steps times layers times directions.
constexpr int64_t kMaxCellSteps = 1 << 20;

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
  int64_t Gates() const { return IsLstm() ? 4 : mode == "gru" ? 3 : 1; }
  int64_t Directions() const { return bidirectional ? 2 : 1; }
  int64_t Cells() const { return num_layers * Directions(); }
  int64_t OutputSize() const { return projection_size.value_or(state_size); }
  size_t MatricesPerCell() const { return projection_size ? 3 : 2; }
  size_t LengthsInput() const { return IsLstm() ? 4 : 3; }

  // Of the arrays in the flat vector, in its order: each cell's matrices, then each cell's biases.
  std::vector<Dims> ParameterShapes(const Dim& input_size) const {
    const Dim rows = Dim(state_size) * Gates();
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
  shapes.SetInput(a.LengthsInput(), {data[1]});
}

void InferRnnTypes(const RnnAttrs& a, TypeFacts& types) {
  types.Tie(0, a.LengthsInput() - 1);
  types.SetOutput(1, types.output());
  types.SetOutput(2, types.output());
  if (a.use_sequence_length && !types.inputs().back())
    types.SetInput(a.LengthsInput(), types.output());
}

// One direction of one layer, with its states.
struct Cell {
  const RnnAttrs& a;
  Value input_weight, state_weight, projection, input_bias, state_bias;
  Value hidden, memory;  // Only an LSTM has a memory.

  // The outputs for all steps. x and they have a row for each step and sample.
  Value Run(Value x, int64_t steps, bool backwards, Value lengths) {
    // A GRU's reset gate scales the state's bias, which therefore stays apart.
    const Value bias = a.mode == "gru" ? input_bias : input_bias + state_bias;
    std::vector<Value> sequence = Split(MatMul(x, input_weight, {.b = true}) + bias, 0,
                                        Dims(static_cast<size_t>(steps), hidden.dim(0)));
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t t = backwards ? steps - 1 - i : i;
      const Value old_hidden = hidden;
      const Value old_memory = memory;
      Step(sequence[t]);
      sequence[t] = hidden;
      if (!lengths) continue;
      const Value inside = Cast(Call<fn::Less>(static_cast<double>(t), lengths), x.dtype());
      sequence[t] = Call<fn::Select>(inside, hidden, 0);
      hidden = Call<fn::Select>(inside, hidden, old_hidden);
      if (memory) memory = Call<fn::Select>(inside, memory, old_memory);
    }
    return Concatenate(sequence, 0);
  }

  void Step(Value from_input) {
    const Value from_state = MatMul(hidden, state_weight, {.b = true});
    if (a.mode == "gru") {
      StepGru(ByGate(from_input), ByGate(from_state + state_bias));
    } else if (a.IsLstm()) {
      StepLstm(ByGate(from_state + from_input));
    } else {
      const Value sum = from_state + from_input;
      hidden = a.mode == "rnn_relu" ? Call<fn::Relu>(sum) : Call<fn::Tanh>(sum);
    }
  }

  std::vector<Value> ByGate(Value all) const {
    return Split(all, 1, Dims(static_cast<size_t>(a.Gates()), a.state_size));
  }

  // The gates are reset, update and candidate.
  void StepGru(Values from_input, Values from_state) {
    const Value reset = Call<fn::Sigmoid>(from_input[0] + from_state[0]);
    const Value update = Call<fn::Sigmoid>(from_input[1] + from_state[1]);
    const Value candidate = Call<fn::Tanh>(from_input[2] + reset * from_state[2]);
    hidden = (1 - update) * candidate + update * hidden;
  }

  // The gates are input, forget, candidate and output.
  void StepLstm(Values gates) {
    memory = Call<fn::Sigmoid>(gates[1]) * memory +
             Call<fn::Sigmoid>(gates[0]) * Call<fn::Tanh>(gates[2]);
    if (a.lstm_state_clip_min && a.lstm_state_clip_max) {
      if (a.lstm_state_clip_nan)
        memory = Call<fn::Select>(Call<fn::Equal>(memory, memory), memory, *a.lstm_state_clip_min);
      memory = Clamp(memory, *a.lstm_state_clip_min, *a.lstm_state_clip_max);
    }
    hidden = Call<fn::Sigmoid>(gates[3]) * Call<fn::Tanh>(memory);
    if (projection) hidden = MatMul(hidden, projection, {.b = true});
  }
};

// Consecutive parts of x's elements, in these shapes.
std::vector<Value> Unpack(Value x, const std::vector<Dims>& shapes) {
  Dims sizes;
  for (const Dims& shape : shapes) sizes.push_back(Product(shape));
  std::vector<Value> parts = Split(Reshape(Widen(x), {Product(x.shape())}), 0, sizes);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = Reshape(parts[i], shapes[i]);
  return parts;
}

std::vector<Value> StatesByCell(Value states) {
  return Unpack(states, std::vector(states.dim(0).value(), Dims{states.dim(1), states.dim(2)}));
}

std::vector<Value> LowerRnn(OpBuilder& b, const RnnAttrs& a, Values in) {
  const Value data = WideFloats(in[0]);
  const int64_t steps = data.dim(0).value();
  Require(steps >= 1 && steps <= kMaxCellSteps / a.Cells(),
          "the data have {} steps, but need from 1 to {}", steps, kMaxCellSteps / a.Cells());
  const Dim batch = data.dim(1).value();
  const std::vector<Value> parameters = Unpack(in[1], a.ParameterShapes(data.dim(2).value()));
  const Values biases = Values(parameters).last(2 * a.Cells());
  std::vector<Value> hidden = StatesByCell(in[2]);
  std::vector<Value> memory = a.IsLstm() ? StatesByCell(in[3]) : std::vector<Value>(hidden.size());
  const Value lengths =
      a.use_sequence_length ? Reshape(Cast(in.back(), DType::kInt64), {batch, 1}) : Value();

  Value x = Reshape(data, {batch * steps, data.dim(2)});
  for (int64_t layer = 0; layer < a.num_layers; ++layer) {
    if (layer > 0 && b.training && a.p > 0) x = DropAtRandom(x, a.p, x.shape());
    std::vector<Value> outputs;
    for (int64_t direction = 0; direction < a.Directions(); ++direction) {
      const auto i = static_cast<size_t>(layer * a.Directions() + direction);
      const Values matrices = Values(parameters).subspan(i * a.MatricesPerCell());
      Cell cell{.a = a,
                .input_weight = matrices[0],
                .state_weight = matrices[1],
                .projection = a.projection_size ? matrices[2] : Value(),
                .input_bias = biases[2 * i],
                .state_bias = biases[2 * i + 1],
                .hidden = hidden[i],
                .memory = memory[i]};
      outputs.push_back(cell.Run(x, steps, direction == 1, lengths));
      hidden[i] = cell.hidden;
      memory[i] = cell.memory;
    }
    x = Concatenate(outputs, 1);
  }
  const auto result = [&](Value rows, const Dim& count) {
    return Reshape(Cast(rows, in[0].dtype()), {count, batch, rows.dim(1)});
  };
  return {result(x, steps), result(Concatenate(hidden, 0), a.Cells()),
          a.IsLstm() ? result(Concatenate(memory, 0), a.Cells()) : Value()};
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

const OperatorFamily kFamily([] {
  Define<RnnAttrs>(
      "RNN",
      "Runs stacked recurrent layers over data of shape (steps, batch, features). The flat "
      "`parameters` hold the input, state and projection weights of each layer and direction in "
      "turn, and then their input and state biases.")
      .Inputs({"data", Parameter("parameters"), "state", When(&RnnAttrs::IsLstm, "state_cell"),
               When(&RnnAttrs::use_sequence_length, true, "sequence_length")})
      .Outputs({"output", "state_output", "statecell_output"},
               [](const RnnAttrs& a) -> size_t {
                 return !a.state_outputs ? 1 : a.IsLstm() ? 3 : 2;
               })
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
});

}  // namespace
}  // namespace sennit
