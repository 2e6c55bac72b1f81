// Recurrent stacks in inference by cuDNN, whose gates are in the same order as ours.
#include <limits>

#include "cuda/cudnn_plan.h"
#include "prim/recurrent_stack.h"

namespace sennit::cuda {
namespace {

// Part of a parameter, and its place among cuDNN's weights. These count bytes.
struct Piece {
  size_t input, from, to, bytes;
};

class Network {
 public:
  Network(const RecurrentStack& stack, const KernelRequest& request)
      : settings_(stack.settings()),
        first_parameter_(stack.first_parameter()),
        handle_(&OneFor<CudnnHandle>(request.device)) {
    const Signature& signature = request.signature;
    const DType dtype = signature.inputs[0].dtype;
    const auto batch = static_cast<int>(signature.inputs[0].shape[0] / settings_.steps);
    const auto units = static_cast<int>(signature.inputs[1].shape[1]);
    const std::vector<int> lengths(batch, static_cast<int>(settings_.steps));
    const auto sequence_of = [&](const ArraySpec& array) {
      auto data = Created(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
      // Sequences of one length are packed as they lie.
      Expect(cudnnSetRNNDataDescriptor(data.get(), CudnnTypeOf(dtype),
                                       CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, lengths[0], batch,
                                       static_cast<int>(array.shape[1]), lengths.data(), nullptr));
      return data;
    };
    input_ = sequence_of(signature.inputs[0]);
    output_ = sequence_of(signature.outputs[0]);
    const std::array sizes = {static_cast<int>(settings_.cells()), batch, units};
    const std::array strides = {batch * units, units, 1};
    Expect(cudnnSetTensorNdDescriptor(state_.get(), CudnnTypeOf(dtype), 3, sizes.data(),
                                      strides.data()));

    constexpr std::array kCells = {CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_GRU, CUDNN_LSTM};
    Expect(handle_->Use([&](cudnnHandle_t raw) {
      Expect(cudnnSetDropoutDescriptor(no_dropout_.get(), raw, 0, nullptr, 0, 0));
      Expect(cudnnSetRNNDescriptor_v8(
          network_.get(), CUDNN_RNN_ALGO_STANDARD, kCells[static_cast<size_t>(settings_.kind)],
          CUDNN_RNN_DOUBLE_BIAS,
          settings_.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
          CUDNN_LINEAR_INPUT, CudnnTypeOf(dtype), CudnnTypeOf(dtype),
          dtype == DType::kFloat32 && !Arithmetic::For(dtype).tensor_cores ? CUDNN_FMA_MATH
                                                                           : CUDNN_DEFAULT_MATH,
          static_cast<int>(signature.inputs[0].shape[1]), units, units,
          static_cast<int>(settings_.layers), no_dropout_.get(), CUDNN_RNN_PADDED_IO_DISABLED));
      Expect(cudnnGetRNNWeightSpaceSize(raw, network_.get(), &weight_bytes_));
      size_t for_training = 0;
      return cudnnGetRNNTempSpaceSizes(raw, network_.get(), CUDNN_FWD_MODE_INFERENCE, input_.get(),
                                       &workspace_bytes_, &for_training);
    }));
  }

  size_t weight_bytes() const { return weight_bytes_; }
  size_t workspace_bytes() const { return workspace_bytes_; }
  CudnnHandle& handle() const { return *handle_; }

  // cuDNN numbers a cell's gates for the input, and then again for the state.
  std::vector<Piece> Pieces(const Signature& signature, const std::byte* weights) const {
    const auto gates = static_cast<size_t>(GatesOf(settings_.kind));
    const auto matrix = Created(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    const auto bias = Created(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    std::array<std::vector<Piece>, 2> pieces;  // Of matrices, and of biases.
    for (size_t i = 0; i < 2 * settings_.cells() * gates; ++i) {
      std::array<void*, 2> places = {};
      Expect(handle_->Use([&](cudnnHandle_t raw) {
        return cudnnGetRNNWeightParams(raw, network_.get(), static_cast<int>(i / (2 * gates)),
                                       weight_bytes_, weights, static_cast<int>(i % (2 * gates)),
                                       matrix.get(), places.data(), bias.get(), &places[1]);
      }));
      for (size_t kind = 0; kind < 2; ++kind) {
        const size_t input = first_parameter_ + kind * 2 * settings_.cells() + i / gates;
        const size_t bytes = signature.inputs[input].bytes() / gates;
        const auto to = static_cast<size_t>(static_cast<std::byte*>(places[kind]) - weights);
        if (i % gates > 0 && pieces[kind].back().to + pieces[kind].back().bytes == to) {
          pieces[kind].back().bytes += bytes;
        } else {
          pieces[kind].push_back({input, i % gates * bytes, to, bytes});
        }
      }
    }
    pieces[0].insert(pieces[0].end(), pieces[1].begin(), pieces[1].end());
    return pieces[0];
  }

  cudnnStatus_t Start(cudnnHandle_t raw, std::span<std::byte* const> inputs,
                      std::span<std::byte* const> outputs, const std::byte* weights,
                      std::byte* workspace) const {
    const bool has_memory = settings_.kind == CellKind::kLstm;
    return cudnnRNNForward(raw, network_.get(), CUDNN_FWD_MODE_INFERENCE, nullptr, input_.get(),
                           inputs[0], output_.get(), outputs[0], state_.get(), inputs[1],
                           outputs[1], state_.get(), has_memory ? inputs[2] : nullptr,
                           has_memory ? outputs[2] : nullptr, weight_bytes_, weights,
                           workspace_bytes_, workspace, 0, nullptr);
  }

 private:
  StackSettings settings_;
  size_t first_parameter_;
  CudnnHandle* handle_;
  std::shared_ptr<cudnnDropoutStruct> no_dropout_ =
      Created(cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor);
  std::shared_ptr<cudnnRNNStruct> network_ =
      Created(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);
  std::shared_ptr<cudnnTensorStruct> state_ =
      Created(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnRNNDataStruct> input_, output_;
  size_t weight_bytes_ = 0, workspace_bytes_ = 0;
};

Kernel StackKernel(const RecurrentStack& stack, const KernelRequest& request) {
  const Signature& signature = request.signature;
  if (stack.settings().kind == CellKind::kRelu) throw Refusal("its ReLU may turn NaN into 0");
  for (const ArraySpec* array :
       {&signature.inputs[0], &signature.inputs[1], &signature.outputs[0]}) {
    if (array->size() > std::numeric_limits<int>::max())
      throw Refusal("it counts elements in 32 bits");
  }
  const Network network(stack, request);
  // Only the addresses matter, so any base will do.
  const auto* const base =
      reinterpret_cast<const std::byte*>(4096);  // NOLINT(performance-no-int-to-ptr)
  gpu::ScratchLayout scratch;
  const auto run = [network, pieces = network.Pieces(signature, base),
                    weights = scratch.Add(network.weight_bytes()),
                    workspace = scratch.Add(network.workspace_bytes())](const KernelArgs& args) {
    gpu::Gpu::Current().ForbidReplay();  // cuDNN uploads the lengths from a descriptor.
    for (const Piece& piece : pieces)
      gpu::CopyOnGpu(weights.In(args) + piece.to, args.inputs[piece.input] + piece.from,
                     piece.bytes);
    network.handle().Run([&](cudnnHandle_t raw) {
      return network.Start(raw, args.inputs, args.outputs, weights.In(args), workspace.In(args));
    });
  };
  return gpu::WithAlignedOperands({run, scratch.bytes()}, signature);
}

const LibraryKernels<RecurrentStack> kStacks("cudnn-rnn", StackKernel, Keeps::kWhatItTakes);

}  // namespace
}  // namespace sennit::cuda
