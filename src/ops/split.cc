// Operators that cut an array into parts.
#include "prim/split.h"
#include "base/address_space.h"

#include "base/numpy_shapes.h"
#include "ops/define.h"
#include "prim/movement.h"

namespace sennit {
namespace {

struct PartsAttrs {
  int64_t axis;
  bool squeeze_axis;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "1", "The axis to cut.");
    s.Optional("squeeze_axis", squeeze_axis, "False",
               "Whether the parts lose that axis, along which each must have a size of 1.");
  }

  std::vector<Value> Cut(Value x, const Dims& lengths) const {
    const size_t position = NormalizeAxis(axis, x.rank());
    std::vector<Value> parts = Split(x, position, lengths);
    if (!squeeze_axis) return parts;
    Dims shape = x.shape();
    shape.erase_at(position);
    for (Value& part : parts) {
      Require(MayEqual(part.dim(axis), 1), "squeeze_axis needs parts of size 1, not {}",
              part.dim(axis));
      part = Reshape(part, UsesNumpyShapes() ? shape : AtLeastOneAxis(shape));
    }
    return parts;
  }
};

constexpr auto kOneTypeThroughout = [](const auto& /*attrs*/, TypeFacts& types) {
  for (const PartialType& output : types.outputs()) types.SetInput(0, output);
  for (size_t i = 0; i < types.outputs().size(); ++i) types.SetOutput(i, types.input(0));
};

struct EvenSplitAttrs : PartsAttrs {
  int64_t num_outputs;

  void Declare(Schema& s) {
    s.Required("num_outputs", num_outputs, "The number of parts.").AtLeast(1);
    PartsAttrs::Declare(s);
  }
};

// Whatever is known of one part holds for the others, and gives the whole.
void InferEvenSplit(const EvenSplitAttrs& a, ShapeFacts& shapes) {
  for (const PartialShape& part : shapes.outputs()) shapes.SetOutput(0, part);
  for (size_t i = 1; i < shapes.outputs().size(); ++i) shapes.SetOutput(i, shapes.output());
  if (shapes.output().Ranked() == nullptr) return;
  PartialSizes sizes = *shapes.output().Ranked();
  if (a.squeeze_axis) {
    // The parts of a vector keep an axis, so a part of one axis leaves the rank open.
    const PartialSizes* whole = shapes.input(0).Ranked();
    if (sizes.size() == 1 && (whole == nullptr ? sizes[0].value_or(1) == 1 : whole->size() == 1))
      return;
    sizes.insert_at(NormalizeAxis(a.axis, sizes.size() + 1), 1);
  }
  PartialSize& size = sizes[NormalizeAxis(a.axis, sizes.size())];
  if (size) size = CheckedMul(*size, a.num_outputs);
  shapes.SetInput(0, sizes);
}

std::vector<Value> LowerEvenSplit(OpBuilder& /*b*/, const EvenSplitAttrs& a, Values in) {
  const Dim& size = in[0].dim(a.axis);
  const Dim length = size / a.num_outputs;
  Require(MayEqual(length * a.num_outputs, size),
          "an axis of size {} cannot be cut into {} equal parts", size, a.num_outputs);
  return a.Cut(in[0], Dims(a.num_outputs, length));
}

struct SplitAttrs : PartsAttrs {
  Shape indices;
  int64_t sections;

  void Declare(Schema& s) {
    s.Required("indices", indices, "Where each part starts; the first does at 0.").AtLeast(0);
    PartsAttrs::Declare(s);
    s.Optional("sections", sections, "0",
               "If not 0, the number of parts, of which the first ones take any remainder.")
        .AtLeast(0);
  }

  static size_t CountParts(const SplitAttrs& a) {
    Require(a.sections > 0 || !a.indices.empty(), "either indices or sections must be given");
    return a.sections > 0 ? CheckedSize(a.sections) : a.indices.size();
  }
};

// With NumPy shapes, an index beyond the axis stands for its end.
std::vector<Value> LowerSplit(OpBuilder& /*b*/, const SplitAttrs& a, Values in) {
  const Dim& size = in[0].dim(a.axis);
  const auto start = [&](size_t part) {
    if (part == a.indices.size()) return size;
    return UsesNumpyShapes() ? Min(size, a.indices[part]) : a.indices[part];
  };
  Dims lengths;
  for (int64_t i = a.sections; i > 0; --i) lengths.push_back((size + i - 1) / a.sections);
  for (size_t i = 0; a.sections == 0 && i < a.indices.size(); ++i) {
    lengths.push_back(start(i + 1) - start(i));
    if (a.indices[0] != 0 || lengths.back().IsBelow(0))
      Fail("the indices {} must rise from 0, within an axis of size {}", a.indices, size);
  }
  return a.Cut(in[0], lengths);
}

Define<SplitAttrs> Splitting(const char* name, const char* doc) {
  return Define<SplitAttrs>(name, doc)
      .Outputs({"output"}, SplitAttrs::CountParts)
      .Types(kOneTypeThroughout);
}

const OperatorFamily kFamily([] {
  Define<EvenSplitAttrs>("SliceChannel", "Cuts the array into equal parts along an axis.")
      .Aliases({"split"})
      .NumberedOutputs([](const EvenSplitAttrs& a) { return CheckedSize(a.num_outputs); })
      .Shapes(InferEvenSplit)
      .Types(kOneTypeThroughout)
      .Lower(LowerEvenSplit);

  Splitting("_split_v2", "Cuts the array along an axis, at positions or into sections.")
      .Lower(LowerSplit);
  Splitting("_npi_dsplit", "Cuts the array along an axis, which for mx.np is the third.")
      .Lower(LowerSplit);
  Splitting("_npi_hsplit", "Cuts the array along an axis, and a vector along its only one.")
      .Lower([](OpBuilder& b, SplitAttrs a, Values in) {
        if (in[0].rank() == 1) a.axis = 0;
        return LowerSplit(b, a, in);
      });
});

}  // namespace
}  // namespace sennit
