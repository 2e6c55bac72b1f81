// Pooling, normalization, recurrent stacks and attention, through the mock of cuDNN.
#include "harness.h"
#include "prim/attention.h"
#include "prim/narrow_access.h"
#include "prim/pooling.h"
#include "prim/recurrent_stack.h"
#include "prim/standardize_primitives.h"

namespace sennit::testing {
namespace {

Computation Applying(std::shared_ptr<const Primitive> primitive) {
  return [=](Builder& b, Values in) { return b.ApplyAll(primitive, in); };
}

TEST_CASE("sums over windows, and their transposes") {
  const Scenario scenario;
  const std::vector<std::pair<Window, bool>> windows = {
      {{{9}, {5}, {3}, {2}, {1}, {1}}, true},
      {{{6, 7}, {3, 6}, {3, 2}, {2, 1}, {1, 1}, {1, 0}}, true},
      {{{4, 3, 5}, {2, 3, 2}, {2, 1, 3}, {2, 1, 2}, {1, 1, 1}, {0, 0, 0}}, true},
      {{{5, 5}, {3, 3}, {2, 2}, {2, 2}, {1, 1}, {0, 0}}, false},  // The last windows overhang.
  };
  for (const auto& [window, is_taken] : windows) {
    for (const auto mode : {Pooling::Mode::kSum, Pooling::Mode::kSpread}) {
      for (const bool channels_first : {false, true}) {
        Shape shape = ToShape(
            Window::Around(2, mode == Pooling::Mode::kSum ? window.input : window.output, 3));
        if (channels_first) shape = Permute(shape, Inverse(ChannelsToLast(shape.size())));
        for (const DType dtype : kFloats) {
          CheckAgainstHost(Applying(std::make_shared<Pooling>(mode, window, 4, channels_first)),
                           {Random(dtype, shape)}, 1);
          CHECK((Scenario::Calls("pooling") > 0) == is_taken);
        }
      }
    }
  }
}

TEST_CASE("layer normalization") {
  const Scenario scenario;
  constexpr DType kType = DType::kFloat32;
  CheckAgainstHost(
      Applying(std::make_shared<RowStandardization>(0.125)),
      {Random(kType, {2, 3, 10}), Random(kType, {1, 1, 10}), Random(kType, {1, 1, 10})}, 1);
  CHECK(Scenario::Calls("graph") == 1);
}

TEST_CASE("layer normalizations that differ only in the type of their results") {
  const Scenario scenario;
  constexpr DType kType = DType::kFloat32;
  const auto rows = std::make_shared<RowStandardization>(0.25);
  const std::vector inputs{Random(kType, {3, 10}), Random(kType, {1, 10}), Random(kType, {1, 10})};
  const Array wide = OnGpu(Applying(rows), inputs)[0];
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    const Array narrow =
        OnGpu(Applying(std::make_shared<NarrowAccess>(rows, std::vector{dtype})), inputs)[0];
    for (size_t i = 0; i < wide.values.size(); ++i)
      CHECK(std::abs(narrow.values[i] - wide.values[i]) <= 0x1p-8 * std::abs(wide.values[i]));
  }
  CHECK(Scenario::Calls("graph") == 3);
}

TEST_CASE("recurrent stacks") {
  const Scenario scenario;
  constexpr int64_t kSteps = 4, kBatch = 2, kFeatures = 5, kUnits = 3, kLayers = 2;
  for (const CellKind kind : {CellKind::kTanh, CellKind::kGru, CellKind::kLstm}) {
    for (const int64_t directions : {1, 2}) {
      for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
        const int64_t cells = kLayers * directions, rows = GatesOf(kind) * kUnits;
        std::vector inputs{Random(dtype, {kSteps * kBatch, kFeatures}),
                           Random(dtype, {cells * kBatch, kUnits})};
        if (kind == CellKind::kLstm) inputs.push_back(Random(dtype, {cells * kBatch, kUnits}));
        for (int64_t cell = 0; cell < cells; ++cell) {
          inputs.push_back(
              Random(dtype, {rows, cell < directions ? kFeatures : kUnits * directions}));
          inputs.push_back(Random(dtype, {rows, kUnits}));
        }
        for (int64_t i = 0; i < 2 * cells; ++i) inputs.push_back(Random(dtype, {rows}));
        CheckAgainstHost(
            Applying(std::make_shared<RecurrentStack>(kind, kSteps, kLayers, directions)), inputs,
            1, 8 * kSteps * kLayers);
        CHECK(Scenario::Calls("rnn") == 1);
        CHECK(mock::state.last_engine == "exact");
      }
    }
  }
}

TEST_CASE("attention and its gradient") {
  Scenario scenario;
  using Axis = HeadLayout::Axis;
  AttentionForm f{.batch = 2,
                  .heads = 3,
                  .queries = 4,
                  .keys = 5,
                  .key_size = 8,
                  .value_size = 16,
                  .scale = 0.5};
  std::vector<Shape> arrays = {{2, 3, 4, 8}, {2, 3, 5, 8}, {2, 3, 5, 16}};
  for (size_t i = 0; i < 3; ++i) f.layouts[i].input = i;
  Shape lengths;
  bool is_taken = true;
  SUBCASE("plain") {}
  SUBCASE("in a fixed order") { scenario.Set("MXNET_ENFORCE_DETERMINISM", "1"); }
  SUBCASE("interleaved, with a part that is not read") {
    f.keys = f.queries;
    f.value_size = f.key_size;
    const Axes order{Axis::kStep, Axis::kBatch, Axis::kHead, Axis::kPart};
    for (int64_t i = 0; i < 3; ++i) f.layouts[i] = {0, order, 4, 3 - i};
    f.layouts[AttentionForm::kResult].order = order;
    arrays = {{4, 2, 3 * 4 * 8}};
  }
  SUBCASE("a length for each sample") { lengths = {2, 1, 1, 1}; }
  SUBCASE("dropout, and a length for each query") {
    lengths = {2, 3, 4, 1};
    f.has_dropout = true;
    f.kept_scale = 2;
  }
  SUBCASE("refused") {
    f.scale = 0.25;
    is_taken = !(mock::state.refuses_everything = true);
  }
  if (!lengths.empty()) f.masking = AttentionForm::Masking::kLengths;
  f.result_shape = {f.batch * f.heads * f.queries, f.value_size};

  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    std::vector<Array> inputs;
    for (const Shape& shape : arrays) inputs.push_back(Random(dtype, shape));
    if (!lengths.empty()) {
      std::vector<double>& counts = inputs.emplace_back(Random(DType::kInt64, lengths)).values;
      for (size_t i = 0; i < counts.size(); ++i) counts[i] = static_cast<double>(i * 3 % 7);
    }
    if (f.has_dropout) {
      for (double& kept : inputs.emplace_back(Random(DType::kUInt8, {2, 3, 4, 5})).values)
        kept = kept > 0 ? 1 : 0;
    }
    CheckAgainstHost(Applying(std::make_shared<Attention>(f)), inputs, 1);
    inputs.push_back(Random(dtype, ToShape(f.result_shape)));
    CheckAgainstHost(Applying(std::make_shared<AttentionGradient>(f)), inputs, 1);
    CHECK(Scenario::Calls("fused graph") == (is_taken ? 3 : 0));
  }
}

}  // namespace
}  // namespace sennit::testing
