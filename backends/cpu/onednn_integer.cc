// Convolutions and matrix products of 8-bit integers by oneDNN.
//
// Without VNNI, x86 adds pairs of uint8 * int8 products in 16 bits, and such a sum saturates. It
// cannot if the weights lie within +-64, so they are halved and their scale is doubled. A product
// that must be exact is left to floats there.
#include <algorithm>

#include "device/device.h"
#include "onednn_defects.h"
#include "onednn_support.h"

namespace sennit::onednn {
namespace {

using Input = IntegerProduct::Input;
using Kind = IntegerActivation::Kind;

bool HasVnni() {
  return HasInstructions(dnnl::cpu_isa::avx512_core_vnni) ||
         HasInstructions(dnnl::cpu_isa::avx2_vnni);
}

class Problem {
 public:
  Problem(const IntegerProduct& integer, const Signature& signature, bool weights_are_cached)
      : integer_(integer),
        signature_(signature),
        convolution_(dynamic_cast<const Convolution*>(&integer.product())),
        is_scaled_(signature.inputs.size() > Input::kScale),
        has_residual_(signature.inputs.size() > Input::kResidual),
        channels_(signature.outputs[0].shape.back()) {
    convolution_ != nullptr ? ChooseConvolution() : ChooseMatrixProduct(weights_are_cached);
  }

  bool IsTunedAndSafe() const {
    return IsTuned(choice_) && (!MaySaturate() || integer_.may_round_weights());
  }

  Kernel MakeKernel() const {
    const Desc number({1}, kFloat, Tag::x);
    std::vector<Call::Operand> operands{{DNNL_ARG_SRC, data_}, {DNNL_ARG_WEIGHTS, packed_}};
    if (is_scaled_) {
      operands.push_back({DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, {{channels_}, kFloat, Tag::x}});
      operands.push_back({DNNL_ARG_BIAS, bias_});
      operands.push_back({DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST, number});
    }
    if (has_residual_) {
      constexpr int kSecondOperand = DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1;
      operands.push_back({AddsInPlace() ? Call::kSummand : kSecondOperand, ResidualDesc()});
    }
    if (is_scaled_) operands.push_back({DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, number});
    const Call call(choice_, operands, {DNNL_ARG_DST, result_});

    const bool halves = MaySaturate() && !PackingHalves();
    const auto run = [call, factor = halves ? 2.0F : 1.0F](const KernelArgs& args) {
      float data_scale = factor;
      SmallVector<std::byte*, 8> inputs(args.inputs.begin(), args.inputs.end());
      inputs.push_back(reinterpret_cast<std::byte*>(&data_scale));
      call.Run(inputs, args.outputs[0], args.scratch);
    };
    return {run, call.scratch_bytes(), Packing(halves), call.Overwritable()};
  }

 private:
  Desc LikeResult(const ArraySpec& array) const {
    return convolution_ != nullptr ? ImageDesc(array) : MatrixDesc(array);
  }
  Desc ResidualDesc() const { return LikeResult(signature_.inputs[Input::kResidual]); }
  bool AddsInPlace() const {
    return has_residual_ &&
           signature_.inputs[Input::kResidual].bytes() == signature_.outputs[0].bytes();
  }

  dnnl::primitive_attr Attributes(int channel_mask) const {
    dnnl::primitive_attr attributes = AttributesFor({});
    if (!is_scaled_) return attributes;
    attributes.set_scales_mask(DNNL_ARG_SRC, 0);
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, channel_mask);
    attributes.set_scales_mask(DNNL_ARG_DST, 0);
    dnnl::post_ops steps;
    if (AddsInPlace()) {
      steps.append_sum(1, 0, ResidualDesc().get_data_type());
    } else if (has_residual_) {
      steps.append_binary(dnnl::algorithm::binary_add, ResidualDesc());
    }
    const auto [kind, low, high] = integer_.activation();
    if (kind == Kind::kRelu && signature_.outputs[0].dtype != DType::kUInt8)
      steps.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    if (kind == Kind::kGelu) steps.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
    if (kind == Kind::kClip) {
      steps.append_eltwise(dnnl::algorithm::eltwise_clip, static_cast<float>(low),
                           static_cast<float>(high));
    }
    attributes.set_post_ops(steps);
    return attributes;
  }

  void ChooseConvolution() {
    const Convolution::Arrays arrays = convolution_->ArraysOf(signature_);
    if (MeetsDefect(*convolution_, arrays)) return;
    ChooseConvolution(arrays, convolution_->window(), convolution_->groups());
  }

  void ChooseConvolution(const Convolution::Arrays& arrays, const Window& window, int64_t groups) {
    data_ = ImageDesc(arrays.input);
    plain_ = PlainWeightDesc(arrays.weights, groups);
    result_ = ImageDesc(arrays.output);
    if (is_scaled_) bias_ = Desc({channels_}, kFloat, Tag::x);
    const Geometry g(window);
    const dnnl::convolution_forward::primitive_desc choice(
        Engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, data_,
        InAnyLayout(plain_), bias_, result_, g.strides, g.gaps, g.padding_before, g.padding_after,
        Attributes(groups > 1 ? 0b11 : 0b1), /*allow_empty=*/true);
    choice_ = choice;
    if (choice) packed_ = choice.weights_desc();
  }

  void ChooseMatrixProduct(bool weights_are_cached) {
    const Transposed transposed =
        dynamic_cast<const MatrixProduct&>(integer_.product()).transposed();
    data_ = MatrixDesc(signature_.inputs[Input::kData], transposed.a);
    plain_ = MatrixDesc(signature_.inputs[Input::kWeights], transposed.b);
    result_ = MatrixDesc(signature_.outputs[0]);
    if (is_scaled_) bias_ = MatrixDesc({DType::kFloat32, {1, channels_}});
    for (const bool packs : {weights_are_cached, !weights_are_cached}) {
      const dnnl::matmul::primitive_desc choice(Engine(), data_,
                                                packs ? InAnyLayout(plain_) : plain_, bias_,
                                                result_, Attributes(0b10), /*allow_empty=*/true);
      choice_ = choice;
      if (choice) packed_ = choice.weights_desc();
      if (IsTuned(choice)) return;
    }
    // Before VNNI, oneDNN has kernels only for the same work as a pointwise convolution.
    if (transposed.a || !transposed.b || has_residual_ || channels_ == 1) return;
    const ArraySpec& data = signature_.inputs[Input::kData];
    const int64_t rows = data.shape[0];
    ChooseConvolution({{data.dtype, {1, 1, rows, data.shape[1]}},
                       {DType::kInt8, {channels_, data.shape[1], 1, 1}},
                       {signature_.outputs[0].dtype, {1, 1, rows, channels_}}},
                      {{1, rows}, {1, rows}, {1, 1}, {1, 1}, {1, 1}, {0, 0}}, 1);
  }

  // The direct kernels pair neighbouring channels, and so nothing in a depthwise convolution.
  bool MaySaturate() const {
    if (HasVnni()) return false;
    const bool is_depthwise = convolution_ != nullptr && convolution_->groups() == channels_ &&
                              signature_.inputs[Input::kWeights].shape[1] == 1;
    return !is_depthwise || !std::string_view(choice_.impl_info_str()).starts_with("jit") ||
           PackingHalves();
  }

  // Some kernels for signed data do that themselves, which only the packed bytes show.
  bool PackingHalves() const {
    if (plain_ == packed_ || signature_.inputs[Input::kData].dtype == DType::kUInt8) return false;
    constexpr auto kProbe = std::byte{2};
    const std::vector<std::byte> plain(plain_.get_size(), kProbe);
    const Block packed = HostDevice().pool().Allocate(packed_.get_size());
    Reorder(plain_, packed_)(plain.data(), packed.data());
    return *packed.data() != kProbe;
  }

  std::optional<Kernel::Packing> Packing(bool halves) const {
    std::optional<Kernel::Packing> packing = PackingBetween(plain_, packed_);
    if (!packing && !halves) return packing;
    if (!packing) packing = {"plain", plain_.get_size(), Reorder(plain_, plain_)};
    // Weights for signed data have sums appended, which the layout does not show.
    packing->format += fmt::format(" for {} in {} bytes{}", signature_.inputs[Input::kData].dtype,
                                   packing->bytes, halves ? ", halved" : "");
    if (!halves) return packing;
    packing->pack = [pack = packing->pack, count = plain_.get_size()](const std::byte* plain,
                                                                      std::byte* packed) {
      std::vector<int8_t> halved(count);
      std::transform(plain, plain + count, halved.begin(), [](std::byte byte) {
        const auto weight = static_cast<int8_t>(byte);
        return static_cast<int8_t>((weight + ((weight >> 1) & 1)) >> 1);  // Ties to even.
      });
      pack(reinterpret_cast<const std::byte*>(halved.data()), packed);
    };
    return packing;
  }

  const IntegerProduct& integer_;
  const Signature& signature_;
  const Convolution* convolution_;  // Null for a matrix product.
  bool is_scaled_, has_residual_;
  int64_t channels_;
  Desc data_, plain_, packed_, bias_, result_;
  dnnl::primitive_desc choice_;
};

}  // namespace

bool HasIntegerKernel(const IntegerProduct& product, const Signature& signature) {
  return Problem(product, signature, true).IsTunedAndSafe();
}

Kernel IntegerKernel(const IntegerProduct& product, const KernelRequest& request) {
  return Problem(product, request.signature, request.weights_are_cached).MakeKernel();
}

}  // namespace sennit::onednn
