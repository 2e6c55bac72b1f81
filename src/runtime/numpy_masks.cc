// mx.np's operators that write through a mask, or that look at their inputs' values or memory.
#include <algorithm>

#include "base/address_space.h"
#include "ops/numpy.h"
#include "prim/movement.h"
#include "runtime/driving.h"
#include "runtime/invoke.h"

namespace sennit {
namespace {

struct MaskAttrs {
  int64_t start_axis;

  void Declare(Schema& s) {
    s.Required("start_axis", start_axis, "The first axis that the mask covers.").AtLeast(0);
  }

  // The mask's shape, with a size of 1 for each axis after those that it covers.
  Dims Padded(Dims mask, const Dims& data) const {
    const auto first = CheckedSize(start_axis);
    Require(first + mask.size() <= data.size() &&
                MayEqual(mask, Dims(data.begin() + first, data.begin() + first + mask.size())),
            "a mask of shape {} does not fit the shape {} at axis {}", mask, data, first);
    mask.resize(data.size() - first, 1);
    return mask;
  }
};

struct MaskedNumberAttrs : MaskAttrs {
  Scalar value;

  void Declare(Schema& s) {
    s.Required("value", value, "The number to store.");
    MaskAttrs::Declare(s);
  }
};

Value LowerMaskedNumber(OpBuilder& /*b*/, const MaskedNumberAttrs& a, Values in) {
  const Value mask = Reshape(Cast(in[1], DType::kBool), a.Padded(in[1].shape(), in[0].shape()));
  return Call<fn::Select>(Cast(mask, in[0].dtype()), a.value, in[0]);
}

std::vector<Tensor> StoreMasked(const MaskAttrs& a, TensorRefs in, Context context) {
  const Shape& whole = in[0]->array.shape();
  const Shape& covered = in[1]->array.shape();
  Tensor mask = ViewOf(*in[1], ToShape(a.Padded(ToDims(covered), ToDims(whole))));
  const std::vector<int64_t> chosen = NonzeroPositions(mask.array);
  Shape selection(whole.begin(), whole.begin() + a.start_axis);
  selection.push_back(std::ssize(chosen));
  selection.append(whole.begin() + a.start_axis + std::ssize(covered), whole.end());
  Tensor values = Invoke("_npi_broadcast_to", {in[2]}, {{"shape", TupleText(selection)}});
  if (chosen.empty()) return {CopyOf(*in[0], context)};

  std::vector<int64_t> sources(mask.array.size());  // For each place, the value that goes there.
  for (int64_t i = 0; i < std::ssize(chosen); ++i) sources[chosen[i]] = i;
  Tensor indices{NDArray({std::ssize(sources)}, DType::kInt64, context)};
  indices.array.CopyFromHost(std::as_bytes(std::span(sources)));
  Tensor spread =
      ViewOf(Invoke("take", {&values, &indices}, {{"axis", std::to_string(a.start_axis)}}), whole);
  return {Invoke("_npi_where", {&mask, &spread, in[0]})};
}

std::vector<Tensor> Truth(bool value, Context context) {
  return {Filled({}, DType::kBool, context, value ? 1 : 0)};
}

struct ConstraintAttrs {
  std::string msg;

  void Declare(Schema& s) {
    s.Optional("msg", msg, "Constraint violated.", "The message of the error.");
  }
};

std::vector<Tensor> CheckConstraint(const ConstraintAttrs& a, TensorRefs in, Context context) {
  const NDArray& conditions = in[0]->array;
  Require(std::ssize(NonzeroPositions(conditions)) == conditions.size(), "ValueError: {}", a.msg);
  return Truth(true, context);
}

constexpr auto kWithoutAxes = [](const auto& /*attrs*/, ShapeFacts& shapes) {
  shapes.SetOutput(0, Shape());
};

const OperatorFamily kFamily([] {
  Define<MaskedNumberAttrs>("_npi_boolean_mask_assign_scalar",
                            "The data, with a number wherever the mask is not 0.")
      .Inputs({"data", "mask"})
      .Shapes(kLikeFirstInput)
      .Types(kLikeFirstInput)
      .Lower(LowerMaskedNumber);
  Define<MaskAttrs>("_npi_boolean_mask_assign_tensor",
                    "The data, with the values in the places where the mask is not 0. The call "
                    "waits for the mask.")
      .Inputs({"data", "mask", "value"})
      .Shapes(kLikeFirstInput)
      .Types([](const MaskAttrs& /*a*/, TypeFacts& types) {
        types.Tie(0, 0);
        types.SetInput(2, types.input(0));
      })
      .Drive(StoreMasked);
  Define<ConstraintAttrs>("_npx_constraint_check",
                          "True if no element is 0, and otherwise a ValueError. The call waits.")
      .Inputs({"input"})
      .Shapes(kWithoutAxes)
      .Types(kAlways<DType::kBool>)
      .Drive(CheckConstraint);
  Define("_npi_share_memory", "Whether two arrays have some of their memory in common.")
      .Inputs({"a", "b"})
      .Shapes(kWithoutAxes)
      .Types(kAlways<DType::kBool>)
      .Drive([](NoAttrs /*a*/, TensorRefs in, Context context) {
        return Truth(in[0]->array.Overlaps(in[1]->array), context);
      });
});

}  // namespace
}  // namespace sennit
