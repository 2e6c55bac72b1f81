#include "prim/movement.h"

#include <algorithm>
#include <numeric>

#include "device/device.h"
#include "prim/map.h"
#include "prim/movement_primitives.h"
#include "prim/reduce.h"
#include "prim/strided_copy.h"

namespace sennit {
namespace {

std::string DescribeRanges(const Ranges& ranges) {
  std::string text;
  for (const Range& range : ranges)
    text += fmt::format("[{} x{} by {}]", range.start, range.count, range.step);
  return text;
}

}  // namespace

std::string Slicing::Describe() const { return "slice" + DescribeRanges(ranges_); }

std::vector<Type> Slicing::Infer(std::span<const Type> inputs) const {
  return {{inputs[0].dtype, CountsOf(ranges_)}};
}

Value Slicing::Gradient(Builder& b, const GradientArgs& args, size_t /*input*/) const {
  return ReplaceSlice(Full(b, args.inputs[0].type(), 0), ranges_, args.cotangent);
}

std::shared_ptr<const Primitive> Slicing::Permuted(const Axes& order) const {
  return std::make_shared<Slicing>(Permute(ranges_, order));
}

double Slicing::Cost(const Signature& signature) const {
  return 2 * static_cast<double>(signature.outputs[0].size());
}

Kernel Slicing::PortableKernel(const Signature& signature) const {
  const ArraySpec& part = signature.outputs[0];
  const Selection from(ranges_, signature.inputs[0]);
  const StridedCopy copy(part.shape, StridesOf(part.shape), from.strides, SizeOf(part.dtype));
  return {[=](const KernelArgs& args) { copy(args.outputs[0], args.inputs[0] + from.first_byte); }};
}

std::string SliceReplacement::Describe() const { return "replace" + DescribeRanges(ranges_); }

std::vector<Type> SliceReplacement::Infer(std::span<const Type> inputs) const {
  Require(inputs[0].dtype == inputs[1].dtype &&
              (inputs[1].shape.empty() || MayEqual(inputs[1].shape, CountsOf(ranges_))),
          "cannot store {} in a {} slice of shape {}", inputs[1], inputs[0].dtype,
          CountsOf(ranges_));
  return {inputs[0]};
}

Value SliceReplacement::Gradient(Builder& b, const GradientArgs& args, size_t input) const {
  return input == 1 ? SumTo(Slice(args.cotangent, ranges_), args.inputs[1].shape())
                    : ReplaceSlice(args.cotangent, ranges_, Full(b, {args.output.dtype(), {}}, 0));
}

Kernel SliceReplacement::PortableKernel(const Signature& signature) const {
  const ArraySpec& part = signature.inputs[1];
  const Selection to(ranges_, signature.outputs[0]);
  const Shape counts = ToShape(CountsOf(ranges_));
  const StridedCopy copy(counts, to.strides,
                         part.shape.empty() ? Shape(counts.size(), 0) : StridesOf(counts),
                         SizeOf(part.dtype));
  const auto run = [=, bytes = signature.outputs[0].bytes()](const KernelArgs& args) {
    if (args.outputs[0] != args.inputs[0])
      HostDevice().CopyWithin(args.outputs[0], args.inputs[0], bytes);
    copy(args.outputs[0] + to.first_byte, args.inputs[1]);
  };
  return {.run = run, .overwritable = {0}};
}

std::string Concatenation::Describe() const { return fmt::format("concatenate {}", axis_); }

std::vector<Type> Concatenation::Infer(std::span<const Type> inputs) const {
  Type whole = inputs[0];
  for (const Type& part : inputs.subspan(1)) {
    Dims others = part.shape;
    if (others.size() == whole.shape.size()) others[axis_] = whole.shape[axis_];
    Require(part.dtype == whole.dtype && MayEqual(others, whole.shape),
            "cannot join {} and {} along axis {}", inputs[0], part, axis_);
    whole.shape[axis_] = whole.shape[axis_] + part.shape[axis_];
  }
  return {whole};
}

Value Concatenation::Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const {
  Ranges ranges = WholeOf(args.inputs[input].shape());
  for (const Value earlier : args.inputs.first(input)) {
    ranges[axis_].start = ranges[axis_].start + earlier.shape()[axis_];
  }
  return Slice(args.cotangent, ranges);
}

std::shared_ptr<const Primitive> Concatenation::Permuted(const Axes& order) const {
  return std::make_shared<Concatenation>(Inverse(order)[axis_]);
}

Kernel Concatenation::PortableKernel(const Signature& signature) const {
  const Shape strides = StridesOf(signature.outputs[0].shape);
  const size_t element_size = SizeOf(signature.outputs[0].dtype);
  std::vector<std::pair<StridedCopy, size_t>> copies;
  size_t offset = 0;
  for (const ArraySpec& part : signature.inputs) {
    copies.emplace_back(StridedCopy(part.shape, strides, StridesOf(part.shape), element_size),
                        offset);
    offset += part.shape[axis_] * strides[axis_] * element_size;
  }
  return {[copies = std::move(copies)](const KernelArgs& args) {
    for (size_t i = 0; i < copies.size(); ++i)
      copies[i].first(args.outputs[0] + copies[i].second, args.inputs[i]);
  }};
}

std::vector<Type> Reshaping::Infer(std::span<const Type> inputs) const {
  Require(MayEqual(Product(inputs[0].shape), Product(shape_)),
          "cannot reshape an array of shape {} to {}", inputs[0].shape, shape_);
  return {{inputs[0].dtype, shape_}};
}

Value Reshaping::Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const {
  return Reshape(args.cotangent, args.inputs[0].shape());
}

Value Reshaping::Decompose(Builder& b, Values inputs) const {
  const Graph::Node* earlier = b.Producer(inputs[0]);
  if (earlier == nullptr || earlier->As<Reshaping>() == nullptr) return {};
  return Reshape(Value(b, earlier->inputs[0]), shape_);
}

std::vector<Type> Transposition::Infer(std::span<const Type> inputs) const {
  return {{inputs[0].dtype, Permute(inputs[0].shape, order_)}};
}

Value Transposition::Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const {
  return Transpose(args.cotangent, Inverse(order_));
}

Kernel Transposition::PortableKernel(const Signature& signature) const {
  const ArraySpec& output = signature.outputs[0];
  const StridedCopy copy(output.shape, StridesOf(output.shape),
                         Permute(StridesOf(signature.inputs[0].shape), order_),
                         SizeOf(output.dtype));
  return {[=](const KernelArgs& args) { copy(args.outputs[0], args.inputs[0]); }};
}

Ranges WholeOf(const Dims& shape) {
  Ranges ranges;
  for (const Dim& size : shape) ranges.push_back({0, size});
  return ranges;
}

Dims CountsOf(const Ranges& ranges) {
  Dims counts;
  for (const Range& range : ranges) counts.push_back(range.count);
  return counts;
}

Value Reshape(Value x, const Dims& shape) {
  return x.shape() == shape ? x : x.builder().Make<Reshaping>({x}, shape);
}

Value Transpose(Value x, const Axes& order) {
  Axes moving;
  for (const size_t axis : order) {
    if (!x.shape()[axis].Is(1)) moving.push_back(axis);
  }
  if (std::ranges::is_sorted(moving)) return Reshape(x, Permute(x.shape(), order));
  return x.builder().Make<Transposition>({x}, order);
}

Axes Exchange(size_t first, size_t second, size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[first], order[second]);
  return order;
}

Value Slice(Value x, const Ranges& ranges) { return x.builder().Make<Slicing>({x}, ranges); }

Value ReplaceSlice(Value x, const Ranges& ranges, Value part) {
  return x.builder().Make<SliceReplacement>({x, part}, ranges);
}

Value Concatenate(Values parts, size_t axis) {
  // Each part's gradient adds up the lengths before it, so a very long list is joined in groups.
  constexpr size_t kMostParts = 2048;
  constexpr size_t kGroup = 256;
  if (parts.size() > kMostParts) {
    std::vector<Value> groups;
    for (size_t i = 0; i < parts.size(); i += kGroup)
      groups.push_back(Concatenate(parts.subspan(i, std::min(kGroup, parts.size() - i)), axis));
    return Concatenate(groups, axis);
  }
  return parts.size() == 1 ? parts[0]
                           : parts[0].builder().Apply(std::make_shared<Concatenation>(axis), parts);
}

Value AlongAxis(Value vector, size_t axis, size_t rank) {
  Dims shape(rank, 1);
  shape[axis] = Product(vector.shape());
  return Reshape(vector, shape);
}

Value AroundAxis(Value x, size_t axis) {
  const std::span shape(x.shape());
  return Reshape(x, {Product(shape.first(axis)), shape[axis], Product(shape.subspan(axis + 1))});
}

}  // namespace sennit
