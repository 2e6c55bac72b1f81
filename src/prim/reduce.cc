#include "prim/reduce.h"

#include <algorithm>
#include <cstring>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "prim/loops.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/reduce_primitives.h"
#include "prim/row_reduction.h"

namespace sennit {
namespace {

constexpr int64_t kMaxWidth = 512;
constexpr int64_t kMaxInRegisters = 4096;  // More terms in one sum would round too much.

// Combines the rows of a matrix with an element-wise loop, pairwise so that errors stay small.
class RowFolder {
 public:
  RowFolder(fn::Id function, DType dtype)
      : combine_(FunctionLoop(function, dtype)),
        element_size_(static_cast<int64_t>(SizeOf(dtype))) {}

  // `width` is at most kMaxWidth; `pitch` is the distance between rows, in elements.
  void Fold(std::byte* out, const std::byte* in, int64_t rows, int64_t width, int64_t pitch) const {
    int64_t lanes = pitch == width ? std::min(kMaxWidth / width, rows / 2) : 1;
    if (lanes < 2) {
      FoldWide(out, in, rows, width, pitch);
      return;
    }
    // Narrow rows are taken several at a time, to fill the vectors.
    alignas(kAlignment) std::byte partial[kMaxWidth * sizeof(double)];
    const int64_t row_bytes = width * element_size_;
    FoldWide(partial, in, rows / lanes, lanes * width, lanes * width);
    combine_(rows % lanes * width, partial, partial, in + (rows - rows % lanes) * row_bytes,
             nullptr);
    for (; lanes > 1; lanes -= lanes / 2) {
      combine_(lanes / 2 * width, lanes == 2 ? out : partial, partial,
               partial + (lanes - lanes / 2) * row_bytes, nullptr);
    }
  }

  // Takes the rows one at a time, so that a column's result does not depend on the width.
  void FoldWide(std::byte* out, const std::byte* in, int64_t rows, int64_t width,
                int64_t pitch) const {
    constexpr int64_t kMaxSerialRows = 32;
    const int64_t pitch_bytes = pitch * element_size_;
    if (rows == 1) {
      std::memcpy(out, in, width * element_size_);
    } else if (rows <= kMaxSerialRows) {
      for (int64_t row = 1; row < rows; ++row)
        combine_(width, out, row == 1 ? in : out, in + row * pitch_bytes, nullptr);
    } else {
      alignas(kAlignment) std::byte second[kMaxWidth * sizeof(double)];
      FoldWide(out, in, rows / 2, width, pitch);
      FoldWide(second, in + rows / 2 * pitch_bytes, rows - rows / 2, width, pitch);
      combine_(width, out, out, second, nullptr);
    }
  }

 private:
  Loop combine_;
  int64_t element_size_;
};

// For rows so short that the calls of a RowFolder would outweigh their work.
std::optional<Kernel> ShortRowKernel(fn::Id function, DType dtype, int64_t rows, int64_t length) {
  constexpr int64_t kMaxTransposed = 32;
  const RowReduction reduce = dtype == DType::kFloat32 ? RowReductionFor(function) : nullptr;
  if (reduce != nullptr && length <= kMaxInRegisters) {
    return Kernel{[=](const KernelArgs& args) {
      ParallelFor(rows, GrainFor(length), [&](int64_t begin, int64_t end) {
        reduce(end - begin, length, args.Out<float>(0) + begin, args.In<float>(0) + begin * length);
      });
    }};
  }
  if (length > kMaxTransposed) return std::nullopt;
  const auto size = static_cast<int64_t>(SizeOf(dtype));
  return Kernel{[=, folder = RowFolder(function, dtype),
                 transpose = TransposeLoopFor(size)](const KernelArgs& args) {
    ParallelFor(rows, GrainFor(length), [&](int64_t begin, int64_t end) {
      constexpr int64_t kTileRows = 64;
      alignas(kAlignment) std::byte tile[kMaxTransposed * kTileRows * sizeof(double)];
      for (int64_t row = begin; row < end; row += kTileRows) {
        const int64_t count = std::min(kTileRows, end - row);
        transpose(count, length, tile, kTileRows, args.inputs[0] + row * length * size, length);
        folder.FoldWide(args.outputs[0] + row * size, tile, length, count, kTileRows);
      }
    });
  }};
}

Kernel ReductionKernel(fn::Id function, DType dtype, const AxisSplit& split);

// Reduces each stretch of a row in registers, and then their results.
Kernel LongRowKernel(fn::Id function, RowReduction reduce, int64_t rows, int64_t length) {
  const int64_t stretches = CeilDiv(length, kMaxInRegisters);
  const Kernel rest = ReductionKernel(function, DType::kFloat32, AxisSplit({rows, stretches}, 1));
  const size_t rest_bytes = CeilDiv(rest.scratch_bytes, kAlignment) * kAlignment;
  const auto run = [=](const KernelArgs& args) {
    std::byte* const results = args.scratch + rest_bytes;
    ParallelFor(rows * stretches, GrainFor(length / stretches), [&](int64_t i, int64_t end) {
      for (; i < end; ++i) {
        const int64_t first = i % stretches * kMaxInRegisters;
        reduce(1, std::min(kMaxInRegisters, length - first), reinterpret_cast<float*>(results) + i,
               args.In<float>(0) + i / stretches * length + first);
      }
    });
    rest.run({{&results, 1}, args.outputs, args.scratch, args.settings});
  };
  return {run, CheckedSize(rest_bytes + rows * stretches * sizeof(float))};
}

Kernel ReductionKernel(fn::Id function, DType dtype, const AxisSplit& split) {
  if (split.inner == 1) {
    if (auto kernel = ShortRowKernel(function, dtype, split.outer, split.length)) return *kernel;
    if (const RowReduction reduce = dtype == DType::kFloat32 ? RowReductionFor(function) : nullptr)
      return LongRowKernel(function, reduce, split.outer, split.length);
  }
  constexpr int64_t kEnoughTasks = 16;
  constexpr int64_t kElementsPerPiece = 32768;
  const RowFolder folder(function, dtype);
  const auto element_size = static_cast<int64_t>(SizeOf(dtype));
  const int64_t strips = CeilDiv(split.inner, kMaxWidth);
  const int64_t tasks = split.outer * strips;
  const int64_t task_elements = split.length * std::min(split.inner, kMaxWidth);
  // With few outputs, the rows are divided too, and the partial results folded afterwards.
  const int64_t pieces =
      tasks >= kEnoughTasks
          ? 1
          : std::clamp<int64_t>(task_elements / kElementsPerPiece, 1, kEnoughTasks);

  const auto fold = [=](std::byte* out, const std::byte* in, int64_t length, int64_t parts) {
    ParallelFor(tasks * parts, GrainFor(length / parts * std::min(split.inner, kMaxWidth)),
                [&](int64_t begin, int64_t end) {
                  for (int64_t task = begin; task < end; ++task) {
                    const int64_t column = task % strips * kMaxWidth;
                    const int64_t part = task / strips % parts;
                    const int64_t outer = task / strips / parts;
                    const int64_t first = length * part / parts;
                    folder.Fold(
                        out + ((outer * parts + part) * split.inner + column) * element_size,
                        in + ((outer * length + first) * split.inner + column) * element_size,
                        length * (part + 1) / parts - first,
                        std::min(kMaxWidth, split.inner - column), split.inner);
                  }
                });
  };
  if (pieces == 1)
    return {
        [=](const KernelArgs& args) { fold(args.outputs[0], args.inputs[0], split.length, 1); }};
  const auto run = [=](const KernelArgs& args) {
    fold(args.scratch, args.inputs[0], split.length, pieces);
    fold(args.outputs[0], args.scratch, pieces, 1);
  };
  return {run, CheckedSize(split.outer * pieces * split.inner * element_size)};
}

Value Reduce(fn::Id function, Value x, const Axes& axes);

// For each element, the product of the others along the axes. Zeros are kept out of the division,
// in a form whose own derivative is right too.
Value ProductOfOthers(Value x, const Axes& axes) {
  const Value is_zero = Call<fn::Equal>(x, 0);
  const Value nonzero = Call<fn::Select>(is_zero, 1, x);
  const Value zeros = Call<fn::Select>(is_zero, x, 0);
  const Value other_zeros = Sum(is_zero, axes) - is_zero;
  const Value product_of_other_zeros = Call<fn::Equal>(other_zeros, 0) +
                                       Call<fn::Equal>(other_zeros, 1) * (Sum(zeros, axes) - zeros);
  return ReduceProduct(nonzero, axes) / nonzero * product_of_other_zeros;
}

Value Reduce(fn::Id function, Value x, const Axes& axes) {
  Axes longer;
  for (const size_t axis : axes) {
    if (!x.shape()[axis].Is(1)) longer.push_back(axis);
  }
  return longer.empty() ? x : x.builder().Make<Reduction>({x}, function, longer);
}

template <class T, class Better>
int64_t FirstExtreme(const T* values, int64_t count, int64_t stride, Better is_better) {
  int64_t best = 0;
  T extreme = values[0];
  for (int64_t i = 0; i < count; ++i) {
    const T value = values[i * stride];
    if (std::isnan(value)) return i;
    if (is_better(value, extreme)) {
      best = i;
      extreme = value;
    }
  }
  return best;
}

}  // namespace

std::string Reduction::Describe() const {
  std::string name;
  fn::Visit(function_, [&](auto f) { name = f.kName; });
  return fmt::format("reduce {}{}", name, axes_);
}

std::vector<Type> Reduction::Infer(std::span<const Type> inputs) const {
  Type type = inputs[0];
  for (const size_t axis : axes_) {
    Require(is_sum() || is_product() || !type.shape[axis].Is(0),
            "axis {} of shape {} has no elements to choose from", axis, inputs[0].shape);
    type.shape[axis] = 1;
  }
  return {type};
}

Value Reduction::Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const {
  if (is_sum()) return Broadcast(args.cotangent, args.inputs[0].shape());
  if (is_product())
    return args.cotangent *
           Cast(ProductOfOthers(Widen(args.inputs[0]), axes_), args.output.dtype());
  return args.cotangent * Call<fn::Equal>(args.inputs[0], args.output);
}

// Kernels take one run of adjacent axes.
Value Reduction::Decompose(Builder& b, Values inputs) const {
  if (const Value zeros = ZerosIfEmpty(b, inputs)) return is_product() ? zeros + 1 : zeros;
  if (const Value wide = Widened(b, inputs)) return wide;
  const Dims& shape = inputs[0].shape();
  for (size_t i = axes_.size() - 1; i > 0; --i) {
    if (Product({shape.begin() + axes_[i - 1] + 1, shape.begin() + axes_[i]}).Is(1)) continue;
    const Value inner = Reduce(function_, inputs[0], {axes_.begin() + i, axes_.end()});
    return Reduce(function_, inner, {axes_.begin(), axes_.begin() + i});
  }
  return {};
}

std::shared_ptr<const Primitive> Reduction::Permuted(const Axes& order) const {
  return std::make_shared<Reduction>(function_, Permute(Inverse(order), axes_));
}

AxisSplit Reduction::SplitOf(const Shape& shape) const {
  AxisSplit split(shape, axes_[0]);
  split.inner = AxisSplit(shape, axes_.back()).inner;
  split.length = NumElements(shape) / split.outer / split.inner;
  return split;
}

Kernel Reduction::PortableKernel(const Signature& signature) const {
  const ArraySpec& input = signature.inputs[0];
  return ReductionKernel(function_, input.dtype, SplitOf(input.shape));
}

std::string ExtremeSearch::Describe() const {
  return fmt::format("{} {}", greatest_ ? "argmax" : "argmin", axis_);
}

std::vector<Type> ExtremeSearch::Infer(std::span<const Type> inputs) const {
  Dims shape = inputs[0].shape;
  Require(!shape[axis_].Is(0), "axis {} of shape {} has no elements to choose from", axis_, shape);
  shape[axis_] = 1;
  return {{DType::kInt64, shape}};
}

Kernel ExtremeSearch::PortableKernel(const Signature& signature) const {
  const AxisSplit split(signature.inputs[0].shape, axis_);
  return WithComputeType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
    return {[split, greatest = greatest_](const KernelArgs& args) {
      ParallelFor(
          split.outer * split.inner, GrainFor(split.length), [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) {
              const T* line =
                  args.In<T>(0) + i / split.inner * split.length * split.inner + i % split.inner;
              args.Out<int64_t>(0)[i] =
                  greatest ? FirstExtreme(line, split.length, split.inner, std::greater())
                           : FirstExtreme(line, split.length, split.inner, std::less());
            }
          });
    }};
  });
}

Value Sum(Value x, const Axes& axes) { return Reduce(fn::kId<fn::Add>, x, axes); }
Value ReduceProduct(Value x, const Axes& axes) { return Reduce(fn::kId<fn::Multiply>, x, axes); }
Value ReduceMax(Value x, const Axes& axes) { return Reduce(fn::kId<fn::Maximum>, x, axes); }
Value ReduceMin(Value x, const Axes& axes) { return Reduce(fn::kId<fn::Minimum>, x, axes); }

Value Mean(Value x, const Axes& axes) {
  const Value sum = Sum(Widen(x), axes);
  return Cast(sum / SizeValue(x.builder(), sum.dtype(), Product(Permute(x.shape(), axes))),
              x.dtype());
}

Value ArgMax(Value x, size_t axis) {
  return x.builder().Make<ExtremeSearch>({Widen(x)}, axis, true);
}
Value ArgMin(Value x, size_t axis) {
  return x.builder().Make<ExtremeSearch>({Widen(x)}, axis, false);
}

Value SumTo(Value x, const Dims& shape) {
  const size_t added = x.rank() - shape.size();
  Axes axes;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (axis < added || shape[axis - added].Is(1)) axes.push_back(axis);
  }
  return Reshape(Sum(x, axes), shape);
}

}  // namespace sennit
