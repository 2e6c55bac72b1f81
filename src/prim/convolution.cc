#include "prim/convolution.h"

#include <algorithm>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "prim/gemm.h"
#include "prim/strided_copy.h"

namespace sennit {
namespace {

using Role = Convolution::Role;

// Convolves by matrix products with "patches": one row for each output pixel, holding the inputs
// of one group under the window. Weights are in the matching order (output, tap, input).
template <class T>
class PatchProducts {
 public:
  PatchProducts(const Convolution& convolution, const Convolution::Arrays& arrays)
      : walk_(convolution.window(), /*merge_taps=*/convolution.groups() == 1),
        batch_(arrays.input.shape[0]),
        groups_(convolution.groups()),
        inputs_(arrays.weights.shape[1]),
        outputs_(arrays.weights.shape[0] / groups_),
        width_(walk_.taps() * inputs_),
        block_(std::clamp<int64_t>(kPatchElements / width_, kMinBlock, kMaxBlock)),
        pieces_(std::min<int64_t>(ProductThreads(), CeilDiv(pixels(), block_))) {}

  int64_t weight_size() const { return groups_ * outputs_ * width_; }
  // How many partial sums the weight gradient has.
  int64_t pieces() const { return pieces_; }

  // Copies weights into the order of the patches, or back.
  StridedCopy WeightReorder(bool to_patch_order) const {
    const int64_t inner = to_patch_order ? inputs_ : walk_.taps();
    const int64_t middle = width_ / inner;
    return {
        {groups_ * outputs_, middle, inner}, {width_, inner, 1}, {width_, 1, middle}, sizeof(T)};
  }

  void Forward(const T* x, const T* w, T* y) const {
    ParallelFor(pixels(), kMinBlock, [&](int64_t begin, int64_t end) {
      ForEachBlock(begin, end, [&](int64_t first, int64_t rows, int64_t group, T* patches) {
        Extract(x, first, rows, group, patches);
        Gemm<T>(rows, outputs_, width_, {patches, width_},
                {w + group * outputs_ * width_, width_, true}, y + OutputOffset(first, group),
                groups_ * outputs_);
      });
    });
  }

  // Windows overlap, so an image belongs to one thread.
  void InputGradient(const T* dy, const T* w, T* dx) const {
    const int64_t image = walk_.input_pixels() * groups_ * inputs_;
    ParallelFor(batch_, 1, [&](int64_t begin, int64_t end) {
      std::fill(dx + begin * image, dx + end * image, T{});
      const int64_t per_image = walk_.output_pixels();
      ForEachBlock(
          begin * per_image, end * per_image,
          [&](int64_t first, int64_t rows, int64_t group, T* patches) {
            Gemm<T>(rows, width_, outputs_, {dy + OutputOffset(first, group), groups_ * outputs_},
                    {w + group * outputs_ * width_, width_}, patches, width_);
            ForEachRun(first, rows, group,
                       [&](int64_t in_patches, int64_t in_image, int64_t count) {
                         add_(count, dx + in_image, dx + in_image, patches + in_patches, nullptr);
                       });
          });
    });
  }

  // `sums` has room for pieces() gradients, and ends with the whole in the first.
  void WeightGradient(const T* x, const T* dy, T* sums) const {
    const int64_t count = pieces();
    ParallelPieces(count, [&](int64_t piece) {
      const int64_t begin = pixels() * piece / count;
      ForEachBlock(begin, pixels() * (piece + 1) / count,
                   [&](int64_t first, int64_t rows, int64_t group, T* patches) {
                     Extract(x, first, rows, group, patches);
                     Gemm<T>(outputs_, width_, rows,
                             {dy + OutputOffset(first, group), groups_ * outputs_, true},
                             {patches, width_},
                             sums + piece * weight_size() + group * outputs_ * width_, width_,
                             first != begin);
                   });
    });
    for (int64_t piece = 1; piece < count; ++piece) {
      for (int64_t i = 0; i < weight_size(); ++i) sums[i] += sums[piece * weight_size() + i];
    }
  }

 private:
  static constexpr int64_t kPatchElements = 1 << 16;
  static constexpr int64_t kMinBlock = 64;
  static constexpr int64_t kMaxBlock = 1024;

  int64_t pixels() const { return batch_ * walk_.output_pixels(); }
  int64_t OutputOffset(int64_t pixel, int64_t group) const {
    return (pixel * groups_ + group) * outputs_;
  }

  template <class Body>
  void ForEachBlock(int64_t begin, int64_t end, Body body) const {
    const Block patches = HostDevice().pool().Allocate(
        CheckedSize(std::min(block_, end - begin) * width_ * sizeof(T)));
    for (int64_t first = begin; first < end; first += block_) {
      for (int64_t group = 0; group < groups_; ++group) {
        body(first, std::min(block_, end - first), group, reinterpret_cast<T*>(patches.data()));
      }
    }
  }

  // Calls visit(offset in the patches, offset in the images, elements) for each contiguous part.
  template <class Visit>
  void ForEachRun(int64_t first, int64_t rows, int64_t group, Visit visit) const {
    WindowWalk walk = walk_;
    walk.MoveTo(first);
    for (int64_t row = 0; row < rows; ++row, walk.Advance()) {
      for (const WindowWalk::Run& run : walk.runs()) {
        visit(row * width_ + run.tap * inputs_,
              ((walk.origin() + run.pixel) * groups_ + group) * inputs_, run.length * inputs_);
      }
    }
  }

  void Extract(const T* x, int64_t first, int64_t rows, int64_t group, T* patches) const {
    int64_t filled = 0;
    ForEachRun(first, rows, group, [&](int64_t in_patches, int64_t in_image, int64_t count) {
      if (filled != in_patches) std::fill(patches + filled, patches + in_patches, T{});
      std::copy_n(x + in_image, count, patches + in_patches);
      filled = in_patches + count;
    });
    std::fill(patches + filled, patches + rows * width_, T{});
  }

  Loop add_ = FunctionLoop(fn::kId<fn::Add>,
                           sizeof(T) == sizeof(float) ? DType::kFloat32 : DType::kFloat64);
  WindowWalk walk_;
  int64_t batch_;
  int64_t groups_;
  int64_t inputs_;   // Channels in a group.
  int64_t outputs_;  // Channels in a group.
  int64_t width_;
  int64_t block_;  // Rows of patches made at a time.
  int64_t pieces_;
};

template <class T>
void AddProducts(int64_t count, const T* __restrict x, const T* __restrict w, T* __restrict y) {
  for (int64_t i = 0; i < count; ++i) y[i] += x[i] * w[i];
}

// With one channel in each group, patches would be multiplied by single columns.
template <class T>
Kernel DepthwiseKernel(const Convolution& convolution, const Signature& signature) {
  const WindowWalk windows(convolution.window(), /*merge_taps=*/false);
  const int64_t channels = convolution.groups();
  const int64_t pixels = signature.outputs[0].size() / channels;
  const auto run = [=](const KernelArgs& args) {
    ParallelFor(pixels, GrainFor(channels * windows.taps()), [&](int64_t begin, int64_t end) {
      WindowWalk walk = windows;
      walk.MoveTo(begin);
      for (int64_t pixel = begin; pixel < end; ++pixel, walk.Advance()) {
        T* const sums = args.Out<T>(0) + pixel * channels;
        std::fill_n(sums, channels, T{});
        for (const WindowWalk::Run& tap : walk.runs()) {
          AddProducts(channels, args.In<T>(0) + (walk.origin() + tap.pixel) * channels,
                      args.In<T>(1) + tap.tap * channels, sums);
        }
      }
    });
  };
  const StridedCopy transpose({windows.taps(), channels}, {channels, 1}, {1, windows.taps()},
                              sizeof(T));
  const auto pack = [=](const std::byte* plain, std::byte* packed) { transpose(packed, plain); };
  return {.run = run, .packing = Kernel::Packing{"taps first", signature.inputs[1].bytes(), pack}};
}

template <class T>
Kernel PatchKernel(const Convolution& convolution, const Signature& signature) {
  const PatchProducts<T> products(convolution, convolution.ArraysOf(signature));
  const size_t weight_bytes = products.weight_size() * sizeof(T);
  if (convolution.role() == Role::kWeightGradient) {
    const auto run = [products, reorder = products.WeightReorder(false)](const KernelArgs& args) {
      products.WeightGradient(args.In<T>(0), args.In<T>(1), reinterpret_cast<T*>(args.scratch));
      reorder(args.outputs[0], args.scratch);
    };
    return {run, CheckedSize(products.pieces() * weight_bytes)};
  }
  const auto method = convolution.role() == Role::kForward ? &PatchProducts<T>::Forward
                                                           : &PatchProducts<T>::InputGradient;
  const auto pack = [reorder = products.WeightReorder(true)](
                        const std::byte* plain, std::byte* packed) { reorder(packed, plain); };
  return {.run =
              [=](const KernelArgs& args) {
                (products.*method)(args.In<T>(0), args.In<T>(1), args.Out<T>(0));
              },
          .packing = Kernel::Packing{"channels last", weight_bytes, pack}};
}

}  // namespace

Convolution::Arrays Convolution::ArraysOf(const Signature& signature) const {
  const std::vector<ArraySpec>& in = signature.inputs;
  if (role_ == Role::kForward) return {in[0], in[1], signature.outputs[0]};
  if (role_ == Role::kInputGradient) return {signature.outputs[0], in[1], in[0]};
  return {in[0], signature.outputs[0], in[1]};
}

std::string Convolution::Describe() const {
  constexpr std::array kRoles = {"convolution", "convolution input gradient",
                                 "convolution weight gradient"};
  return fmt::format("{} {} groups {}{}", kRoles[static_cast<size_t>(role_)], window_, groups_,
                     epilogue());
}

std::vector<Type> Convolution::Infer(std::span<const Type> inputs) const {
  RequireSameFloatType(inputs);
  const Dims& a = inputs[0].shape;
  const Dims& b = inputs[1].shape;
  if (role_ == Role::kForward)
    return {{inputs[0].dtype, Window::Around(a[0], window_.output, b[0])}};
  if (role_ == Role::kInputGradient)
    return {{inputs[0].dtype, Window::Around(a[0], window_.input, b[1] * groups_)}};
  Dims weights{b.back(), a.back() / groups_};
  weights.append(window_.kernel.begin(), window_.kernel.end());
  return {{inputs[0].dtype, weights}};
}

Convolution::Step Convolution::GradientStep(const GradientArgs& args, size_t input) const {
  const Value other = args.inputs[1 - input];
  const Value g = args.cotangent;
  if (role_ == Role::kForward)
    return input == 0 ? Step{Role::kInputGradient, g, other}
                      : Step{Role::kWeightGradient, other, g};
  if (role_ == Role::kInputGradient)
    return {input == 0 ? Role::kForward : Role::kWeightGradient, g, other};
  return {input == 0 ? Role::kInputGradient : Role::kForward, other, g};
}

Value Convolution::Gradient(Builder& b, const GradientArgs& args, size_t input) const {
  const auto [role, first, second] = GradientStep(args, input);
  return b.Make<Convolution>({first, second}, role, window_, groups_);
}

Kernel Convolution::PortableKernel(const Signature& signature) const {
  const Shape weights = ArraysOf(signature).weights.shape;
  const bool is_depthwise =
      role_ == Role::kForward && groups_ > 1 && weights[0] == groups_ && weights[1] == 1;
  return WithFloatType(signature.outputs[0].dtype, [&]<class T>(T /*zero*/) {
    return FollowedByEpilogue(
        (is_depthwise ? DepthwiseKernel<T> : PatchKernel<T>)(*this, signature), signature);
  });
}

std::optional<size_t> Convolution::WeightInput() const {
  return role_ == Role::kWeightGradient ? std::nullopt : LinearProduct::WeightInput();
}

double Convolution::Cost(const Signature& signature) const {
  const Arrays arrays = ArraysOf(signature);
  return Primitive::Cost(signature) +
         static_cast<double>(arrays.output.size()) *
             static_cast<double>(AxisSplit(arrays.weights.shape, 0).inner) /
             kProductsPerElementMoved;
}

std::shared_ptr<const LinearProduct> Convolution::WithEpilogue(Epilogue epilogue) const {
  return role_ == Role::kForward ? std::make_shared<Convolution>(role_, window_, groups_, epilogue)
                                 : nullptr;
}

}  // namespace sennit
