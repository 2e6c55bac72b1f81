// Sums over windows, and their transposes, as cuDNN's average pooling and its gradient. cuDNN does
// not say which element wins a tie for the maximum, so those modes stay with our kernels.
#include <limits>

#include "cuda/cudnn_plan.h"
#include "prim/pooling.h"

namespace sennit::cuda {
namespace {

std::vector<int> AsInts(const Shape& numbers) { return {numbers.begin(), numbers.end()}; }

std::shared_ptr<cudnnTensorStruct> TensorOf(const ArraySpec& array, bool channels_first) {
  if (array.size() > std::numeric_limits<int>::max())
    throw Refusal("it counts elements in 32 bits");
  Shape shape = array.shape;
  if (channels_first && shape.size() == 3) shape.insert_at(2, 1);
  const Layout layout = channels_first ? Layout::Dense(shape) : Layout::ChannelsLast(shape);
  auto tensor = Created(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  Expect(cudnnSetTensorNdDescriptor(tensor.get(), CudnnTypeOf(array.dtype),
                                    static_cast<int>(layout.sizes.size()),
                                    AsInts(layout.sizes).data(), AsInts(layout.strides).data()));
  return tensor;
}

std::shared_ptr<cudnnPoolingStruct> WindowOf(const Window& w) {
  Shape kernel;
  for (size_t i = 0; i < w.input.size(); ++i) {
    kernel.push_back(w.kernel[i].value());
    const int64_t room = w.input[i].value() + 2 * w.padding[i] - kernel[i];
    if (w.dilation[i] != 1 || w.padding[i] < 0 || w.padding[i] >= kernel[i] || room < 0 ||
        room / w.stride[i] + 1 != w.output[i].value() ||
        std::max(kernel[i], w.stride[i]) > std::numeric_limits<int16_t>::max())
      throw Refusal("its windows are dense, and reach equally far past both ends");
  }
  kernel = WithTwoAxesOrMore(kernel, 1);
  auto window = Created(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  Expect(cudnnSetPoolingNdDescriptor(window.get(), CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
                                     CUDNN_PROPAGATE_NAN, static_cast<int>(kernel.size()),
                                     AsInts(kernel).data(),
                                     AsInts(WithTwoAxesOrMore(w.padding, 0)).data(),
                                     AsInts(WithTwoAxesOrMore(w.stride, 1)).data()));
  return window;
}

// cuDNN reads its factors in the type in which it computes.
template <class T>
Kernel AveragingKernel(const Pooling& pooling, const KernelRequest& request) {
  const bool spreads = pooling.mode() == Pooling::Mode::kSpread;
  const auto from = TensorOf(request.signature.inputs[0], pooling.channels_first());
  const auto to = TensorOf(request.signature.outputs[0], pooling.channels_first());
  const auto window = WindowOf(pooling.window());
  const T factor =
      static_cast<T>(Product(pooling.window().kernel).value()) / static_cast<T>(pooling.divisor());
  const auto start = [=](cudnnHandle_t handle, const std::byte* input, std::byte* output) {
    const T zero = 0;
    if (!spreads) {
      return cudnnPoolingForward(handle, window.get(), &factor, from.get(), input, &zero, to.get(),
                                 output);
    }
    // The gradient of an average reads neither image, so arrays of their shapes stand in.
    return cudnnPoolingBackward(handle, window.get(), &factor, from.get(), input, from.get(), input,
                                to.get(), output, &zero, to.get(), output);
  };

  // These calls have no other way to say what they take.
  CudnnHandle& handle = OneFor<CudnnHandle>(request.device);
  Workbench bench;
  const std::byte* const input = bench.Allocate(request.signature.inputs[0].bytes());
  std::byte* const output = bench.Allocate(request.signature.outputs[0].bytes());
  if (input == nullptr || output == nullptr) throw Refusal("there is no memory to try it");
  Expect(handle.Use([&](cudnnHandle_t raw) { return start(raw, input, output); }));
  return {[start, &handle](const KernelArgs& args) {
    handle.Run([&](cudnnHandle_t raw) { return start(raw, args.inputs[0], args.outputs[0]); });
  }};
}

Kernel PoolingKernel(const Pooling& pooling, const KernelRequest& request) {
  if (pooling.mode() != Pooling::Mode::kSum && pooling.mode() != Pooling::Mode::kSpread)
    throw Refusal("it defines no winner among equal maxima");
  Kernel kernel = WithFloatType(request.signature.inputs[0].dtype, [&]<class T>(T /*zero*/) {
    return AveragingKernel<T>(pooling, request);
  });
  return gpu::WithAlignedOperands(std::move(kernel), request.signature);
}

const LibraryKernels<Pooling> kPooling("cudnn-pooling", PoolingKernel);

}  // namespace
}  // namespace sennit::cuda
