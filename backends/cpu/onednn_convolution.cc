// Float32 and bfloat16 convolutions by oneDNN.
#include "convolution_kernels.h"
#include "onednn_defects.h"
#include "onednn_support.h"

namespace sennit::onednn {
namespace {

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

// The two cases in which the portable kernel, a matrix product with patches, measures faster.

// oneDNN computes whole vectors of channels for every pixel of the input, although without
// padding many of those lie under few windows.
bool InputGradientWastesHalf(const Convolution& convolution, const Convolution::Arrays& arrays) {
  constexpr int64_t kLanes = 8;
  const Window& w = convolution.window();
  const int64_t channels = arrays.input.shape.back();
  const Dim computed = Product(w.input) * (CeilDiv(channels, kLanes) * kLanes);
  const Dim useful = Product(w.output) * Product(ToDims(w.stride)) * channels;
  return arrays.input.dtype == DType::kFloat32 && convolution.groups() == 1 &&
         arrays.input.shape[0] >= ProductThreads() && computed.value() >= 2 * useful.value();
}

// Before AVX-512, its weight gradient keeps up with the BLAS only while patches are narrow.
bool WeightGradientLags(const Convolution& convolution, const Convolution::Arrays& arrays) {
  constexpr int64_t kWidePatch = 200;
  return !HasInstructions(dnnl::cpu_isa::avx512_core) && convolution.groups() == 1 &&
         AxisSplit(arrays.weights.shape, 0).inner >= kWidePatch;
}

class Problem {
 public:
  Problem(const Convolution& convolution, const Convolution::Arrays& arrays)
      : input_(ImageDesc(arrays.input)),
        output_(ImageDesc(arrays.output)),
        plain_weights_(PlainWeightDesc(arrays.weights, convolution.groups())),
        any_weights_(InAnyLayout(plain_weights_)),
        bias_({arrays.weights.shape[0]}, output_.get_data_type(), Tag::x),
        window_(convolution.window()) {}

  std::optional<Kernel> Forward(const Epilogue& epilogue) const {
    const auto choice = ChooseForward(dnnl::prop_kind::forward_inference, epilogue);
    if (!IsTuned(choice)) return std::nullopt;
    Call call(choice, {{DNNL_ARG_SRC, input_}, {DNNL_ARG_WEIGHTS, choice.weights_desc()}},
              {DNNL_ARG_DST, output_});
    Kernel kernel = call.Then(epilogue, bias_).AsKernel();
    kernel.packing = PackingBetween(plain_weights_, choice.weights_desc());
    return kernel;
  }

  std::optional<Kernel> InputGradient() const {
    const auto forward = ChooseForward(dnnl::prop_kind::forward_training, {});
    if (!forward) return std::nullopt;
    const dnnl::convolution_backward_data::primitive_desc choice(
        Engine(), kDirect, input_, any_weights_, output_, window_.strides, window_.gaps,
        window_.padding_before, window_.padding_after, forward, AttributesFor({}),
        /*allow_empty=*/true);
    if (!IsTuned(choice)) return std::nullopt;
    Kernel kernel =
        Call(choice, {{DNNL_ARG_DIFF_DST, output_}, {DNNL_ARG_WEIGHTS, choice.weights_desc()}},
             {DNNL_ARG_DIFF_SRC, input_})
            .AsKernel();
    kernel.packing = PackingBetween(plain_weights_, choice.weights_desc());
    return kernel;
  }

  std::optional<Kernel> WeightGradient() const {
    const auto forward = ChooseForward(dnnl::prop_kind::forward_training, {});
    if (!forward) return std::nullopt;
    const dnnl::convolution_backward_weights::primitive_desc choice(
        Engine(), kDirect, input_, any_weights_, output_, window_.strides, window_.gaps,
        window_.padding_before, window_.padding_after, forward, AttributesFor({}),
        /*allow_empty=*/true);
    if (!IsTuned(choice)) return std::nullopt;
    const Desc packed = choice.diff_weights_desc();
    const Call call(choice, {{DNNL_ARG_SRC, input_}, {DNNL_ARG_DIFF_DST, output_}},
                    {DNNL_ARG_DIFF_WEIGHTS, packed});
    if (packed == plain_weights_) return call.AsKernel();
    const size_t packed_bytes = (packed.get_size() + kAlignment - 1) / kAlignment * kAlignment;
    const auto run = [call, packed_bytes,
                      unpack = Reorder(packed, plain_weights_)](const KernelArgs& args) {
      call.Run(args.inputs, args.scratch, args.scratch + packed_bytes);
      unpack(args.scratch, args.outputs[0]);
    };
    return Kernel{run, packed_bytes + call.scratch_bytes()};
  }

 private:
  dnnl::convolution_forward::primitive_desc ChooseForward(dnnl::prop_kind kind,
                                                          const Epilogue& epilogue) const {
    return {Engine(),
            kind,
            kDirect,
            input_,
            any_weights_,
            epilogue.bias ? bias_ : Desc(),
            output_,
            window_.strides,
            window_.gaps,
            window_.padding_before,
            window_.padding_after,
            AttributesFor(epilogue),
            /*allow_empty=*/true};
  }

  Desc input_, output_, plain_weights_, any_weights_, bias_;
  Geometry window_;
};

}  // namespace

std::optional<Kernel> ConvolutionKernel(const Convolution& convolution,
                                        const KernelRequest& request) {
  const Convolution::Arrays arrays = convolution.ArraysOf(request.signature);
  if (auto own = cpu::OwnConvolutionKernel(convolution, request)) return own;
  if (MeetsDefect(convolution, arrays)) return std::nullopt;
  const Problem problem(convolution, arrays);
  switch (convolution.role()) {
    case Convolution::Role::kForward: return problem.Forward(convolution.epilogue());
    case Convolution::Role::kInputGradient:
      return InputGradientWastesHalf(convolution, arrays) ? std::nullopt : problem.InputGradient();
    default:
      return WeightGradientLags(convolution, arrays) ? std::nullopt : problem.WeightGradient();
  }
}

}  // namespace sennit::onednn
