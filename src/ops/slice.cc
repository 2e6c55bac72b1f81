// Operators that read and write slices.
#include "ops/define.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// What Python's slice(begin, end, step) selects from `size` items.
Range PythonRange(const Dim& size, std::optional<int64_t> begin, std::optional<int64_t> end,
                  int64_t step) {
  Require(step != 0, "a step cannot be 0");
  const Dim low = step > 0 ? 0 : -1;
  const Dim high = size + low;
  const auto position = [&](std::optional<int64_t> index, const Dim& otherwise) {
    if (!index) return otherwise;
    return *index < 0 ? Max(size + *index, low) : Min(*index, high);
  };
  const Dim start = position(begin, step > 0 ? low : high);
  const Dim stop = position(end, step > 0 ? high : low);
  const Dim count = (stop - start - (step > 0 ? 1 : -1)) / step + 1;
  return {start, begin || end ? Max(count, 0) : count, step};
}

struct SliceAttrs {
  OptionalIntegers begin, end, step;

  void Declare(Schema& s) {
    s.Required("begin", begin, "Where the slice starts on each leading axis, as in Python.");
    s.Required("end", end, "Where it stops.");
    s.Optional("step", step, "()", "Its step on each of those axes.");
  }

  Ranges RangesIn(const Dims& shape) const {
    Require(begin.size() == end.size() && (step.empty() || step.size() == begin.size()),
            "begin, end and step have different lengths: {}, {} and {}", begin.size(), end.size(),
            step.size());
    Require(begin.size() <= shape.size(), "cannot slice {} axes of the shape {}", begin.size(),
            shape);
    Ranges ranges = WholeOf(shape);
    for (size_t i = 0; i < begin.size(); ++i) {
      ranges[i] = PythonRange(shape[i], begin[i], end[i], step.empty() ? 1 : step[i].value_or(1));
    }
    return ranges;
  }
};

struct FillSliceAttrs : SliceAttrs {
  Scalar scalar;

  void Declare(Schema& s) {
    s.Optional("scalar", scalar, "0", "The number to store.");
    SliceAttrs::Declare(s);
  }
};

Value LowerFillSlice(OpBuilder& b, const FillSliceAttrs& a, Values in) {
  const Ranges ranges = a.RangesIn(in[0].shape());
  return ReplaceSlice(in[0], ranges, Full(b, {in[0].dtype(), CountsOf(ranges)}, a.scalar));
}

struct SliceAxisAttrs {
  int64_t axis, begin;
  std::optional<int64_t> end;

  void Declare(Schema& s) {
    s.Required("axis", axis, "The axis to slice.");
    s.Required("begin", begin, "The first position. A negative one counts from the end.");
    s.Required("end", end, "The position before which to stop. None means the end.");
  }
};

Value LowerSliceAxis(OpBuilder& /*b*/, const SliceAxisAttrs& a, Values in) {
  const size_t axis = NormalizeAxis(a.axis, in[0].rank());
  const Dim& size = in[0].shape()[axis];
  const auto position = [&](int64_t index) { return index < 0 ? size + index : Dim(index); };
  const Dim start = position(a.begin);
  const Dim stop = a.end ? position(*a.end) : size;
  Require(!start.IsBelow(0) && !(stop - start).IsBelow(0) && !(size - stop).IsBelow(0),
          "positions {} to {} do not lie within an axis of size {}", start, stop, size);
  Ranges ranges = WholeOf(in[0].shape());
  ranges[axis] = {start, stop - start};
  return Slice(in[0], ranges);
}

const OperatorFamily kFamily([] {
  Define<SliceAttrs>("slice", "A copy of a slice of the array.")
      .Aliases({"crop"})
      .Lower([](OpBuilder& /*b*/, const SliceAttrs& a, Values in) {
        return Slice(in[0], a.RangesIn(in[0].shape()));
      });

  Define<SliceAxisAttrs>("slice_axis", "A copy of a range of positions along one axis.")
      .Lower(LowerSliceAxis);

  Define<SliceAttrs>("_slice_assign", "lhs, with rhs in the place of one of its slices.")
      .Aliases({"_crop_assign"})
      .Inputs({"lhs", "rhs"})
      .Shapes(kLikeFirstInput)
      .Lower([](OpBuilder& /*b*/, const SliceAttrs& a, Values in) {
        return ReplaceSlice(in[0], a.RangesIn(in[0].shape()), in[1]);
      });

  Define<FillSliceAttrs>("_slice_assign_scalar",
                         "The array, with one number throughout one of its slices.")
      .Aliases({"_crop_assign_scalar"})
      .Shapes(kAllAlike)
      .Lower(LowerFillSlice);
});

}  // namespace
}  // namespace sennit
