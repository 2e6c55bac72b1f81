#include "prim/resizing.h"

#include <algorithm>
#include <cstring>

#include "base/thread_pool.h"
#include "prim/map.h"

namespace sennit {
namespace {

// One image of a batch.
template <class T>
Pixels<T> ImageAt(std::byte* batch, const Shape& shape, int64_t index) {
  return {reinterpret_cast<T*>(batch) + index * shape[1] * shape[2] * shape[3],
          {shape[1], shape[2]},
          shape[3]};
}

// Copies pixels of any type.
Kernel NearestKernel(const Shape& in, const Shape& out, int64_t pixel_bytes) {
  std::vector<int64_t> offsets(out[2]);
  for (int64_t x = 0; x < out[2]; ++x) offsets[x] = NearestSource(x, in[2], out[2]) * pixel_bytes;
  return {[=](const KernelArgs& args) {
    ParallelFor(out[0] * out[1], GrainFor(out[2] * out[3]), [&](int64_t begin, int64_t end) {
      std::byte* target = args.outputs[0] + begin * out[2] * pixel_bytes;
      for (int64_t row = begin; row < end; ++row) {
        const int64_t source_row =
            row / out[1] * in[1] + NearestSource(row % out[1], in[1], out[1]);
        const std::byte* const source = args.inputs[0] + source_row * in[2] * pixel_bytes;
        for (const int64_t offset : offsets) {
          // A constant size spares the commonest pixel a call.
          pixel_bytes == 3 ? std::memcpy(target, source + offset, 3)
                           : std::memcpy(target, source + offset, pixel_bytes);
          target += pixel_bytes;
        }
      }
    });
  }};
}

template <class T>
Kernel FilterKernel(const Shape& in, const Shape& out, Interpolation method) {
  const Resizer<T> resizer({in[1], in[2]}, {out[1], out[2]}, method);
  return {[=](const KernelArgs& args) {
    const int64_t grain = 4 * GrainFor((in[2] + out[2]) * in[3]);
    ParallelFor(out[0] * out[1], grain, [&](int64_t begin, int64_t end) {
      for (int64_t n = begin / out[1]; n * out[1] < end; ++n) {
        resizer.Run(ImageAt<T>(args.inputs[0], in, n).Part(resizer.source()),
                    ImageAt<T>(args.outputs[0], out, n), std::max<int64_t>(0, begin - n * out[1]),
                    std::min(out[1], end - n * out[1]));
      }
    });
  }};
}

template <class T>
Kernel TransposedKernel(const Shape& in, const ArraySpec& out, Interpolation method) {
  const Resizer<T> resizer({out.shape[1], out.shape[2]}, {in[1], in[2]}, method);
  return {[=](const KernelArgs& args) {
    std::memset(args.outputs[0], 0, out.bytes());
    ParallelPieces(in[0], [&](int64_t n) {
      resizer.Spread(ImageAt<T>(args.inputs[0], in, n),
                     ImageAt<T>(args.outputs[0], out.shape, n).Part(resizer.source()));
    });
  }};
}

// The cast itself clips the types of 64 bits.
Value RoundedInto(Value x, DType dtype) {
  const Value whole = Call<fn::Floor>(x + 0.5);
  return WithType(dtype, [&]<class T>(T /*zero*/) {
    if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
      return Cast(Clamp(whole, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()),
                  dtype);
    }
    return Cast(whole, dtype);
  });
}

}  // namespace

std::string Resizing::Describe() const {
  return fmt::format("resize{} {} {}", size_, static_cast<int>(method_), is_transposed_);
}

std::vector<Type> Resizing::Infer(std::span<const Type> inputs) const {
  const Dims& in = inputs[0].shape;
  return {{inputs[0].dtype, {in[0], size_[0], size_[1], in[3]}}};
}

Value Resizing::Gradient(Builder& b, const GradientArgs& args, size_t /*input*/) const {
  const Value x = args.inputs[0];
  return b.Make<Resizing>({args.cotangent}, Dims{x.dim(1), x.dim(2)}, method_, !is_transposed_);
}

Value Resizing::Decompose(Builder& b, Values inputs) const {
  const DType dtype = inputs[0].dtype();
  if (only_copies() || (dtype == DType::kUInt8 && !is_transposed_)) return {};
  if (IsFloat(dtype)) return Widened(b, inputs);
  const Value exact = b.Apply(shared_from_this(), {{Cast(inputs[0], DType::kFloat64)}});
  return RoundedInto(exact, dtype);
}

Kernel Resizing::PortableKernel(const Signature& signature) const {
  const auto& [dtype, in] = signature.inputs[0];
  const ArraySpec& out = signature.outputs[0];
  if (only_copies())
    return NearestKernel(in, out.shape, in[3] * static_cast<int64_t>(SizeOf(dtype)));
  if (dtype == DType::kUInt8) return FilterKernel<uint8_t>(in, out.shape, method_);
  const bool is_single = dtype == DType::kFloat32;
  if (is_transposed_)
    return (is_single ? TransposedKernel<float> : TransposedKernel<double>)(in, out, method_);
  return (is_single ? FilterKernel<float> : FilterKernel<double>)(in, out.shape, method_);
}

Value ResizeImages(Value images, Extent to, Interpolation method) {
  RequirePlausible(to);
  Require(!images.dim(1).Is(0) && !images.dim(2).Is(0),
          "an image without pixels cannot be resized");
  return images.builder().Make<Resizing>({images}, Dims{to.height, to.width}, method, false);
}

}  // namespace sennit
