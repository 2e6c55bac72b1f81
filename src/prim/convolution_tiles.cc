#include "prim/convolution_tiles.h"

#include <algorithm>
#include <cstring>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "prim/loops.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement.h"
#include "prim/plane_mixing.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

using Role = Convolution::Role;

constexpr int64_t kTileBytes = 512 << 10;

// Where the tiles lie in one of a convolution's two batches of images. A tile is a band of one
// image along its first spatial axis, and may overhang.
struct Bands {
  explicit Bands(const ArraySpec& images)
      : channels(images.shape[1]),
        height(images.shape[2]),
        width(AxisSplit(images.shape, 2).inner),
        element_size(static_cast<int64_t>(SizeOf(images.dtype))),
        rows(height),
        transpose(TransposeLoopFor(element_size)) {}

  int64_t bytes() const { return rows * width * channels * element_size; }

  // Copies a band to a channels-last tile, with zeros where it overhangs.
  void Load(const std::byte* images, int64_t image, int64_t band, std::byte* tile) const {
    const int64_t top = first + band * step;
    const int64_t above = std::clamp<int64_t>(-top, 0, rows);
    const int64_t end = std::clamp(height - top, above, rows);
    const int64_t row_bytes = bytes() / rows;
    std::memset(tile, 0, above * row_bytes);
    std::memset(tile + end * row_bytes, 0, (rows - end) * row_bytes);
    for (int64_t c = 0; c < channels && above < end; c += kStrip) {
      transpose(std::min(kStrip, channels - c), (end - above) * width,
                tile + above * row_bytes + c * element_size, channels,
                images + Offset(image, c, top + above), height * width);
    }
  }

  void Store(const std::byte* tile, int64_t image, int64_t band, std::byte* images) const {
    const int64_t top = band * step;
    for (int64_t c = 0; c < channels; c += kStrip) {
      transpose(std::min(rows, height - top) * width, std::min(kStrip, channels - c),
                images + Offset(image, c, top), height * width, tile + c * element_size, channels);
    }
  }

  int64_t Offset(int64_t image, int64_t channel, int64_t row) const {
    return ((image * channels + channel) * height + row) * width * element_size;
  }

  static constexpr int64_t kStrip = 16;  // As many planes as the prefetcher follows.

  int64_t channels, height, width, element_size;
  int64_t first = 0, step = 0, rows;
  TransposeLoop transpose;
};

// How a convolution's work is divided. A pointwise one is a matrix product for each image.
class Tiling {
 public:
  Tiling(const Convolution& convolution, const Signature& signature)
      : Tiling(convolution, convolution.ArraysOf(signature)) {}

  bool Pays() const {
    constexpr int64_t kFewestColumns = 128;
    if (is_pointwise_) return input_.height * input_.width >= kFewestColumns;
    // Each tile reads all the weights, or adds to all of their gradient.
    const int64_t bytes = input_.bytes() + output_.bytes();
    const auto weight_bytes = static_cast<int64_t>(weights_.bytes());
    return OccupiesThreads() && tiles() * bytes >= 2 * kTileBytes &&
           (role_ == Role::kWeightGradient ? 4 * weight_bytes <= bytes : weight_bytes <= 2 * bytes);
  }

  Kernel MakeTiledKernel(bool has_bias) const {
    const OnOneThread alone(OccupiesThreads());
    const Kernel tile = TileKernel(has_bias);
    if (role_ != Role::kWeightGradient) {
      const auto run = [*this, tile](const KernelArgs& args) {
        ParallelFor(tiles(), OccupiesThreads() ? 1 : tiles(), [&](int64_t begin, int64_t end) {
          RunTiles(tile, args, begin, end, args.outputs[0]);
        });
      };
      return {.run = run, .packing = tile.packing};
    }
    const int64_t pieces = OccupiesThreads() ? NumThreads() : 1;
    const auto run = [*this, tile, pieces](const KernelArgs& args) {
      ParallelPieces(pieces, [&](int64_t i) {
        RunTiles(tile, args, tiles() * i / pieces, tiles() * (i + 1) / pieces,
                 i == 0 ? args.outputs[0] : args.scratch + (i - 1) * weights_.bytes());
      });
      for (int64_t i = 1; i < pieces; ++i)
        AddWeights(args.outputs[0], args.scratch + (i - 1) * weights_.bytes());
    };
    return {run, CheckedSize((pieces - 1) * weights_.bytes())};
  }

 private:
  Tiling(const Convolution& convolution, const Convolution::Arrays& arrays)
      : role_(convolution.role()),
        window_(convolution.window()),
        groups_(convolution.groups()),
        batch_(arrays.input.shape[0]),
        weights_(arrays.weights),
        input_(arrays.input),
        output_(arrays.output),
        is_pointwise_(groups_ == 1 && Product(window_.kernel).Is(1) &&
                      std::ranges::max(window_.stride) == 1 && window_.input == window_.output) {
    if (!is_pointwise_) CutIntoBands();
  }

  // The bands of the images that are computed, or of the output's gradient, do not overlap.
  void CutIntoBands() {
    const int64_t stride = window_.stride[0];
    const int64_t padding = window_.padding[0];
    const int64_t span = (window_.kernel[0].value() - 1) * window_.dilation[0] + 1;
    const int64_t height =
        role_ == Role::kInputGradient ? CeilDiv(input_.height, stride) : output_.height;
    const int64_t fewest_rows = std::max<int64_t>(2 * (span - 1) / stride, 1);
    const int64_t wanted =
        std::min((input_.bytes() + output_.bytes()) / kTileBytes, height / fewest_rows);
    if (wanted < 2) return;
    const int64_t rows = CeilDiv(height, wanted);
    bands_ = CeilDiv(height, rows);
    input_.step = rows * stride;
    output_.step = rows;
    if (role_ == Role::kInputGradient) {
      const int64_t earlier = (span - 1 - padding % stride + stride) / stride - 1;
      output_.first = padding / stride - std::max<int64_t>(earlier, 0);
      output_.rows = (input_.step - 1 + padding) / stride + 1 - output_.first;
      input_.rows = input_.step;
      window_.padding[0] = padding - output_.first * stride;
    } else {
      input_.first = -padding;
      input_.rows = (rows - 1) * stride + span;
      output_.rows = rows;
      window_.padding[0] = 0;
    }
    window_.input[0] = input_.rows;
    window_.output[0] = output_.rows;
  }

  int64_t tiles() const { return batch_ * bands_; }
  bool OccupiesThreads() const {
    return tiles() % NumThreads() == 0 || tiles() >= int64_t{4} * NumThreads();
  }

  bool MixesPlanes() const {
    return is_pointwise_ && role_ == Role::kForward && weights_.dtype == DType::kFloat32 &&
           OccupiesThreads();
  }

  Kernel TileKernel(bool has_bias) const {
    const auto make = [&](const Primitive& primitive, const Signature& signature) {
      return MakeKernel({primitive, signature, HostDevice(), false});
    };
    const DType dtype = weights_.dtype;
    if (is_pointwise_) {
      const int64_t pixels = input_.height * input_.width;
      if (MixesPlanes()) return PlaneMixingKernel({output_.channels, input_.channels, pixels});
      const ArraySpec x{dtype, {input_.channels, pixels}};
      const ArraySpec w{dtype, {output_.channels, input_.channels}};
      const ArraySpec y{dtype, {output_.channels, pixels}};
      if (role_ == Role::kForward) return make(MatrixProduct({}, false), {{w, x}, {y}});
      if (role_ == Role::kInputGradient)
        return make(MatrixProduct({.a = true}, false), {{w, y}, {x}});
      return make(MatrixProduct({.b = true}, false), {{y, x}, {w}});
    }
    const ArraySpec x{dtype, ToShape(Window::Around(1, window_.input, input_.channels))};
    const ArraySpec y{dtype, ToShape(Window::Around(1, window_.output, output_.channels))};
    Signature signature = role_ == Role::kForward         ? Signature{{x, weights_}, {y}}
                          : role_ == Role::kInputGradient ? Signature{{y, weights_}, {x}}
                                                          : Signature{{x, y}, {weights_}};
    if (has_bias) signature.inputs.push_back({dtype, {output_.channels}});
    // Weights are packed once for all the tiles.
    return MakeKernel({Convolution(role_, window_, groups_, {.bias = has_bias}), signature,
                       HostDevice(), role_ != Role::kWeightGradient});
  }

  // `result` is the whole output, or the sum of these tiles' weight gradients.
  void RunTiles(const Kernel& kernel, const KernelArgs& args, int64_t begin, int64_t end,
                std::byte* result) const {
    const OnOneThread alone(OccupiesThreads());
    const auto allocate = [](bool is_needed, size_t bytes) {
      return is_needed && bytes > 0 ? HostDevice().pool().Allocate(bytes) : Block();
    };
    const bool sums = role_ == Role::kWeightGradient;
    const Bands& source = role_ == Role::kInputGradient ? output_ : input_;
    const Bands& other = role_ == Role::kInputGradient ? input_ : output_;
    const Block source_tile = allocate(!is_pointwise_, CheckedSize(source.bytes()));
    const Block other_tile = allocate(!is_pointwise_, CheckedSize(other.bytes()));
    const Block term = allocate(sums, weights_.bytes());
    const Block scratch = allocate(true, kernel.scratch_bytes);
    for (int64_t tile = begin; tile < end; ++tile) {
      SmallVector<std::byte*, 3> inputs(args.inputs.begin(), args.inputs.end());
      std::byte* output = tile == begin ? result : term.data();
      if (is_pointwise_) {
        inputs = {args.inputs[1] + (sums ? tile * other.bytes() : 0),
                  args.inputs[0] + tile * source.bytes()};
        if (MixesPlanes() && args.inputs.size() > 2) inputs.push_back(args.inputs[2]);
        if (!sums) output = result + tile * other.bytes();
      } else {
        source.Load(args.inputs[0], tile / bands_, tile % bands_, inputs[0] = source_tile.data());
        if (sums)
          other.Load(args.inputs[1], tile / bands_, tile % bands_, inputs[1] = other_tile.data());
        if (!sums) output = other_tile.data();
      }
      kernel.run({inputs, {&output, 1}, scratch.data(), args.settings});
      if (sums) {
        if (tile != begin) AddWeights(result, output);
      } else if (!is_pointwise_) {
        other.Store(output, tile / bands_, tile % bands_, result);
      } else if (args.inputs.size() > inputs.size()) {
        AddToPlanes(output, args.inputs[2]);
      }
    }
  }

  void AddWeights(std::byte* sum, const std::byte* term) const {
    FunctionLoop(fn::kId<fn::Add>, weights_.dtype)(weights_.size(), sum, sum, term, nullptr);
  }

  void AddToPlanes(std::byte* image, const std::byte* bias) const {
    const int64_t pixels = output_.height * output_.width;
    WithFloatType(weights_.dtype, [&]<class T>(T /*zero*/) {
      for (int64_t c = 0; c < output_.channels; ++c) {
        const T term = reinterpret_cast<const T*>(bias)[c];
        for (T& y : std::span(reinterpret_cast<T*>(image) + c * pixels, pixels)) y += term;
      }
    });
  }

  Role role_;
  Window window_;  // Of a tile.
  int64_t groups_, batch_;
  int64_t bands_ = 1;  // In an image.
  ArraySpec weights_;
  Bands input_, output_;
  bool is_pointwise_;
};

// A Convolution whose images have their channels first. A third input is the bias.
class TiledConvolution final : public Primitive {
 public:
  explicit TiledConvolution(Convolution plain) : plain_(std::move(plain)) {}

  bool Pays(Values inputs) const {
    const auto spec_of = [](const Type& type) {
      return ArraySpec{type.dtype, ToShape(type.shape)};
    };
    const Signature signature{{spec_of(inputs[0].type()), spec_of(inputs[1].type())},
                              {spec_of(Infer(TypesOf(inputs))[0])}};
    return ComputeType(inputs[0].dtype()) == inputs[0].dtype() && signature.outputs[0].size() > 0 &&
           std::ranges::all_of(signature.inputs, &ArraySpec::size) &&
           Tiling(plain_, signature).Pays();
  }

  std::string Describe() const override { return "tiled " + plain_.Describe(); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    const Axes order = ChannelsToLast(inputs[0].shape.size());
    std::vector<Type> factors(inputs.begin(), inputs.begin() + 2);
    for (size_t i = 0; i < ImageInputs(); ++i) factors[i].shape = Permute(factors[i].shape, order);
    Type result = plain_.Infer(factors)[0];
    if (ImageInputs() == 1) result.shape = Permute(result.shape, Inverse(order));
    return {result};
  }
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override {
    if (input == 2) {
      return Reshape(Sum(AroundAxis(args.cotangent, 1), {0, 2}), args.inputs[2].shape());
    }
    const auto [role, first, second] = plain_.GradientStep(args, input);
    return b.Make<TiledConvolution>({first, second},
                                    Convolution(role, plain_.window(), plain_.groups()));
  }
  // Tiles that pay for one role may not for its gradients.
  Value Decompose(Builder& b, Values inputs) const override {
    if (Pays(inputs)) return {};
    const Axes order = ChannelsToLast(inputs[0].rank());
    const Value result = b.Make<Convolution>(
        {Transpose(inputs[0], order), ImageInputs() == 2 ? Transpose(inputs[1], order) : inputs[1]},
        plain_);
    if (ImageInputs() == 2) return result;
    return Transpose(inputs.size() > 2 ? result + inputs[2] : result, Inverse(order));
  }
  Kernel PortableKernel(const Signature& signature) const override {
    return Tiling(plain_, signature).MakeTiledKernel(signature.inputs.size() > 2);
  }
  std::optional<size_t> WeightInput() const override { return plain_.WeightInput(); }
  double Cost(const Signature& signature) const override { return plain_.Cost(signature); }

 private:
  size_t ImageInputs() const { return plain_.role() == Role::kWeightGradient ? 2 : 1; }

  Convolution plain_;
};

}  // namespace

Value ConvolveInTiles(const Convolution& convolution, Value images, Value weights, Value bias) {
  if (convolution.role() == Role::kWeightGradient || (bias && convolution.role() != Role::kForward))
    return {};
  std::vector inputs{images, weights};
  if (bias) inputs.push_back(bias);
  const auto tiled = std::make_shared<const TiledConvolution>(convolution);
  return tiled->Pays(inputs) ? images.builder().Apply(tiled, inputs) : Value();
}

}  // namespace sennit
