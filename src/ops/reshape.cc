// Operators that change the shape and leave the elements in their order.
#include <algorithm>

#include "ops/define.h"
#include "prim/movement.h"

namespace sennit {
namespace {

struct ReshapeAttrs {
  Shape shape, target_shape;
  bool reverse, keep_highest;

  void Declare(Schema& s) {
    s.Optional(
         "shape", shape, "()",
         "The new sizes, or codes that consume the old ones from left to right: 0 keeps one, -1 "
         "takes whatever remains, -2 keeps all the rest, -3 merges two, and -4 splits one into "
         "the next two entries.")
        .AtLeast(-4);
    s.Optional("reverse", reverse, "False", "Whether the codes are read from right to left.");
    s.Optional("target_shape", target_shape, "()",
               "An older form of `shape`, in which 0 takes whatever remains.")
        .AtLeast(0);
    s.Optional("keep_highest", keep_highest, "False",
               "Whether `target_shape` keeps the first size.");
  }

  Shape Codes() const {
    if (!shape.empty()) return shape;
    Require(!target_shape.empty(), "the attribute shape is required");
    Shape codes = target_shape;
    std::ranges::replace(codes, 0, -1);
    if (keep_highest) codes[0] = 0;
    return codes;
  }
};

Dims ApplyCodes(const Shape& codes, const Dims& old) {
  size_t consumed = 0;
  const auto next = [&] {
    Require(consumed < old.size(), "the codes {} need more axes than the shape {} has", codes, old);
    return old[consumed++];
  };
  Dims shape;
  std::optional<size_t> remainder;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0) {
      shape.push_back(next());
    } else if (codes[i] == -2) {
      while (consumed < old.size()) shape.push_back(next());
    } else if (codes[i] == -3) {
      const Dim first = next();
      shape.push_back(first * next());
    } else if (codes[i] == -4) {
      Require(i + 2 < codes.size(), "in the codes {}, two sizes must follow -4", codes);
      const Dim whole = next();
      const int64_t first = codes[++i];
      const int64_t second = codes[++i];
      Require(std::max(first, second) > 0 && std::min(first, second) >= -1,
              "cannot split an axis into {} and {}", first, second);
      shape.push_back(first == -1 ? whole / second : Dim(first));
      shape.push_back(second == -1 ? whole / first : Dim(second));
      Require(MayEqual(shape[shape.size() - 2] * shape.back(), whole),
              "cannot split a size of {} into {} and {}", whole, first, second);
    } else {
      if (codes[i] == -1) {
        Require(!remainder, "the codes {} hold -1 more than once", codes);
        remainder = shape.size();
      }
      shape.push_back(codes[i] == -1 ? 1 : codes[i]);
      ++consumed;
    }
  }
  if (remainder) shape[*remainder] = Product(old) / Product(shape);
  return shape;
}

Value LowerReshape(OpBuilder& /*b*/, const ReshapeAttrs& a, Values in) {
  const auto ordered = [&](auto items) {
    if (a.reverse) std::ranges::reverse(items);
    return items;
  };
  return Reshape(in[0],
                 AtLeastOneAxis(ordered(ApplyCodes(ordered(a.Codes()), ordered(in[0].shape())))));
}

// One unknown size of the input follows from the number of elements in the output.
constexpr auto kSameNumberOfElements = [](const auto& /*attrs*/, ShapeFacts& shapes) {
  const std::optional<Shape> output = shapes.output().Complete();
  const PartialSizes* input = shapes.input(0).Ranked();
  if (!output || input == nullptr || std::ranges::count(*input, PartialSize()) != 1) return;
  PartialSizes sizes = *input;
  PartialSize& unknown = *std::ranges::find(sizes, PartialSize()) = 1;
  const int64_t others = Product(sizes).value_or(0);
  if (others == 0) return;
  unknown = Product(ToDims(*output)).value() / others;
  shapes.SetInput(0, sizes);
};

Value LowerFlatten(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const Dim rows = in[0].dim(0);
  return Reshape(in[0], {rows, Product(std::span(in[0].shape()).subspan(1))});
}

struct ExpandAttrs {
  int64_t axis;

  void Declare(Schema& s) {
    s.Required("axis", axis, "The position of the new axis in the result.");
  }
};

void InferExpansion(const ExpandAttrs& a, ShapeFacts& shapes) {
  const PartialSizes* output = shapes.output().Ranked();
  if (output == nullptr) return;
  PartialSizes sizes = *output;
  sizes.erase_at(NormalizeAxis(a.axis, sizes.size()));
  shapes.SetInput(0, sizes);
}

Value LowerExpansion(OpBuilder& /*b*/, const ExpandAttrs& a, Values in) {
  Dims shape = in[0].shape();
  shape.insert_at(NormalizeAxis(a.axis, shape.size() + 1), 1);
  return Reshape(in[0], shape);
}

struct SqueezeAttrs {
  std::optional<Shape> axis;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "None", "The axes to remove. None means all of size 1.");
  }
};

Value LowerSqueeze(OpBuilder& /*b*/, const SqueezeAttrs& a, Values in) {
  const Dims& old = in[0].shape();
  const Axes named = NormalizeAxes(a.axis.value_or(Shape()), old.size());
  Dims shape;
  for (size_t i = 0; i < old.size(); ++i) {
    const bool removed = a.axis ? std::ranges::find(named, i) != named.end() : old[i].value() == 1;
    Require(!removed || MayEqual(old[i], 1), "axis {} of shape {} does not have a size of 1", i,
            old);
    if (!removed) shape.push_back(old[i]);
  }
  return Reshape(in[0], AtLeastOneAxis(shape));
}

struct ReshapeLikeAttrs {
  std::optional<int64_t> lhs_begin, lhs_end, rhs_begin, rhs_end;

  void Declare(Schema& s) {
    s.Optional("lhs_begin", lhs_begin, "None", "The first axis of lhs to replace.");
    s.Optional("lhs_end", lhs_end, "None", "The axis of lhs before which to stop.");
    s.Optional("rhs_begin", rhs_begin, "None", "The first axis of rhs to take.");
    s.Optional("rhs_end", rhs_end, "None", "The axis of rhs before which to stop.");
  }
};

std::span<const Dim> AxisRange(const Dims& shape, std::optional<int64_t> begin,
                               std::optional<int64_t> end) {
  const auto rank = static_cast<int64_t>(shape.size());
  const auto from_start = [&](int64_t axis) { return axis < 0 ? axis + rank : axis; };
  const int64_t first = from_start(begin.value_or(0));
  const int64_t last = from_start(end.value_or(rank));
  Require(0 <= first && first <= last && last <= rank, "the shape {} has no axes from {} to {}",
          shape, first, last);
  return {shape.begin() + first, shape.begin() + last};
}

Value LowerReshapeLike(OpBuilder& /*b*/, const ReshapeLikeAttrs& a, Values in) {
  const Dims& old = in[0].shape();
  const auto replaced = AxisRange(old, a.lhs_begin, a.lhs_end);
  const auto taken = AxisRange(in[1].shape(), a.rhs_begin, a.rhs_end);
  Dims shape(old.begin(), replaced.data());
  shape.append(taken.begin(), taken.end());
  shape.append(replaced.data() + replaced.size(), old.end());
  return Reshape(in[0], AtLeastOneAxis(shape));
}

const OperatorFamily kFamily([] {
  Define<ReshapeAttrs>("Reshape", "The same elements in another shape.")
      .Aliases({"reshape"})
      .Shapes(kSameNumberOfElements)
      .Lower(LowerReshape);
  Define("Flatten", "Merges all axes after the first.")
      .Aliases({"flatten"})
      .Shapes(kSameNumberOfElements)
      .Lower(LowerFlatten);
  Define<ExpandAttrs>("expand_dims", "Inserts an axis of size 1.")
      .Shapes(InferExpansion)
      .Lower(LowerExpansion);
  Define<SqueezeAttrs>("squeeze", "Removes axes of size 1.").Lower(LowerSqueeze);
  Define<ReshapeLikeAttrs>(
      "reshape_like", "The elements of lhs in the shape of rhs, or with some axes taken from it.")
      .Inputs({"lhs", "rhs"})
      .Types(kLikeFirstInput)
      .Lower(LowerReshapeLike);
});

}  // namespace
}  // namespace sennit
