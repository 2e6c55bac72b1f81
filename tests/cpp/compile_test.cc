// The compiler, on graphs of primitives.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "compile/passes.h"
#include "compile/rewrite.h"
#include "prim/convolution.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement.h"
#include "prim/reduce.h"
#include "runtime/execute.h"
#include "symbol/inference.h"

namespace sennit {
namespace {

constexpr int64_t kSide = 37;  // A matrix is more than one tile.

// Small whole numbers in float64, so that every order of evaluation gives the same bits.
using Matrix = std::vector<double>;

struct Modelled {
  Value value;
  Matrix expected;
};

Matrix Tabulate(FunctionRef<double(int64_t, int64_t)> element) {
  Matrix matrix;
  for (int64_t i = 0; i < kSide * kSide; ++i) matrix.push_back(element(i / kSide, i % kSide));
  return matrix;
}

Modelled RandomStep(std::mt19937& random, const Modelled& a, const Modelled& b) {
  const auto x = [&](int64_t i, int64_t j) { return a.expected[i * kSide + j]; };
  const auto y = [&](int64_t i, int64_t j) { return b.expected[i * kSide + j]; };
  const auto inner = [&](FunctionRef<double(int64_t)> term) {
    double sum = 0;
    for (int64_t k = 0; k < kSide; ++k) sum += term(k);
    return sum;
  };
  switch (random() % 8) {
    case 0: return {a.value - b.value, Tabulate([&](auto i, auto j) { return x(i, j) - y(i, j); })};
    case 1: return {a.value + b.value, Tabulate([&](auto i, auto j) { return x(i, j) + y(i, j); })};
    case 2:
      return {Call<fn::Relu>(a.value),
              Tabulate([&](auto i, auto j) { return std::max(x(i, j), 0.0); })};
    case 3: return {Transpose(a.value, {1, 0}), Tabulate([&](auto i, auto j) { return x(j, i); })};
    case 4:
      return {Reshape(Reshape(a.value, {kSide * kSide}) * 2, {kSide, kSide}),
              Tabulate([&](auto i, auto j) { return 2 * x(i, j); })};
    case 5:
      return {a.value + Sum(Clamp(b.value, -1, 1), {0}), Tabulate([&](auto i, auto j) {
                return x(i, j) + inner([&](int64_t k) { return std::clamp(y(k, j), -1.0, 1.0); });
              })};
    case 6: {
      const Ranges top{{0, 2}, {0, kSide}};
      const Ranges bottom{{kSide - 1, 2, -1}, {0, kSide}};
      return {ReplaceSlice(a.value, top, Slice(b.value, bottom)),
              Tabulate([&](auto i, auto j) { return i < 2 ? y(kSide - 1 - i, j) : x(i, j); })};
    }
    default:
      return {MatMul(Clamp(a.value, -2, 2), Clamp(b.value, -2, 2)), Tabulate([&](auto i, auto j) {
                return inner([&](int64_t k) {
                  return std::clamp(x(i, k), -2.0, 2.0) * std::clamp(y(k, j), -2.0, 2.0);
                });
              })};
  }
}

Matrix Read(const NDArray& array) {
  Matrix matrix(array.size());
  array.CopyToHost(std::as_writable_bytes(std::span(matrix)));
  return matrix;
}

TEST_CASE("random programs that overwrite their inputs agree with a plain evaluation") {
  constexpr size_t kInputs = 4;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Builder b;
    std::vector<Modelled> values;
    std::vector<NDArray> inputs;
    std::vector<bool> parameters;
    for (size_t i = 0; i < kInputs; ++i) {
      values.push_back({b.Input({DType::kFloat64, {kSide, kSide}}), Tabulate([&](auto, auto) {
                          return static_cast<double>(random() % 7) - 3;
                        })});
      inputs.emplace_back(Shape{kSide, kSide}, DType::kFloat64, Context{});
      inputs.back().CopyFromHost(std::as_bytes(std::span(values.back().expected)));
      parameters.push_back(random() % 2 == 0);
    }
    const auto any = [&] {
      return values[values.size() - 1 - random() % std::min<size_t>(values.size(), 6)];
    };
    for (size_t steps = random() % 14; steps > 0; --steps) {
      const Modelled first = any();
      values.push_back(RandomStep(random, first, any()));
    }

    // Input 0 may be updated, and inputs 1 and 2 may serve as outputs.
    const Modelled state = random() % 2 == 0 ? any() : values[0];
    if (state.value.id() != values[0].value.id()) b.Assign(values[0].value, state.value);
    const std::vector<Modelled> results{any(), any()};
    std::vector<NDArray> outputs(2);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (random() % 2 == 0) outputs[i] = inputs[1 + i];
    }
    const auto program = Program::Compile("test", b.Finish({{results[0].value, results[1].value}}),
                                          Context{}, parameters);
    Execute(*program, inputs, outputs, {});
    CHECK(Read(outputs[0]) == results[0].expected);
    CHECK(Read(outputs[1]) == results[1].expected);
    CHECK(Read(inputs[0]) == state.expected);
    CHECK(Read(inputs[3]) == values[3].expected);
  }
}

Symbol Layer(const char* op, const std::vector<Symbol>& inputs, const Attributes& settings = {}) {
  static int count = 0;
  return Symbol::Apply(GetOperator(op), fmt::format("layer{}", count++), settings, {}, inputs, {});
}

// Lowers a residual block, whose parameters' shapes follow from that of the data.
Graph LowerResidualBlock(const Dim& batch, std::vector<bool>& parameters) {
  const Attributes filters{{"kernel", "(3, 3)"}, {"pad", "(1, 1)"}, {"num_filter", "8"}};
  const Symbol first = Layer(
      "relu", {Layer("BatchNorm", {Layer("Convolution", {Symbol::Variable("data")}, filters)})});
  const Symbol second = Layer("BatchNorm", {Layer("Convolution", {first}, filters)});
  const NumberedSymbol block(Layer("relu", {Layer("elemwise_add", {second, first})}));
  std::vector<PartialShape> known(block.inputs().size());
  known[0] = Shape{2, 3, 5, 5};
  const std::vector<PartialShape> shapes = InferShapes(block, known);
  std::vector<Type> types;
  for (const NumberedSymbol::Input& input : block.inputs()) {
    types.push_back({DType::kFloat32, ToDims(shapes[input.value].Complete().value_or(Shape()))});
    parameters.push_back(input.is_parameter);
  }
  types[0].shape[0] = batch;
  return Lower(block, types, false);
}

TEST_CASE("a residual block becomes two convolutions between two transposes") {
  std::vector<bool> parameters;
  const Graph lowered = LowerResidualBlock(2, parameters);
  const Graph graph = FuseMaps(AttachEpilogues(Decompose(PropagateLayouts(lowered), HostDevice()),
                                               parameters, HostDevice()));
  std::vector<std::string> each_run;
  Constancy constancy(parameters);
  for (const Graph::Node& node : graph.nodes) {
    if (constancy.IsConstant(graph, node.outputs[0])) continue;
    const auto* convolution = node.As<Convolution>();
    each_run.push_back(convolution != nullptr ? format_as(convolution->epilogue())
                                              : node.primitive->Describe());
  }
  CHECK(each_run == std::vector<std::string>{"transpose(0, 2, 3, 1)", " +bias +relu",
                                             " +bias +residual +relu", "transpose(0, 3, 1, 2)"});
}

TEST_CASE("lowering takes a symbolic batch size") {
  std::vector<bool> parameters;
  const Graph graph = LowerResidualBlock(Dim::Named("batch"), parameters);
  CHECK(fmt::format("{}", graph.types[graph.outputs[0]]) == "float32(batch, 8, 5, 5)");
}

}  // namespace
}  // namespace sennit
