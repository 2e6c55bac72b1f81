#include "gpu/alignment.h"

#include "gpu/forms.h"
#include "gpu/launch.h"
#include "gpu/scratch.h"

namespace sennit::gpu {
namespace {

using Addresses = SmallVector<std::byte*, 8>;

bool IsAligned(const std::byte* address) { return AreAligned({address}); }

// Scratch memory that may stand in for an operand.
struct Copy {
  ScratchPart<std::byte> part;
  size_t bytes;
};

std::vector<Copy> CopiesOf(std::span<const ArraySpec> arrays, ScratchLayout& scratch) {
  std::vector<Copy> copies;
  for (const ArraySpec& array : arrays)
    copies.push_back({scratch.Add(array.bytes()), array.bytes()});
  return copies;
}

}  // namespace

Kernel WithAlignedOperands(Kernel kernel, const Signature& signature) {
  ScratchLayout scratch;
  const ScratchPart<std::byte> inner = scratch.Add(kernel.scratch_bytes);
  kernel.run = [inner, run = std::move(kernel.run), of_inputs = CopiesOf(signature.inputs, scratch),
                of_outputs = CopiesOf(signature.outputs, scratch)](const KernelArgs& args) {
    Addresses inputs;
    Addresses outputs;
    for (size_t i = 0; i < of_inputs.size(); ++i) {
      inputs.push_back(IsAligned(args.inputs[i]) ? args.inputs[i] : of_inputs[i].part.In(args));
      if (inputs[i] != args.inputs[i]) CopyOnGpu(inputs[i], args.inputs[i], of_inputs[i].bytes);
    }
    for (size_t i = 0; i < of_outputs.size(); ++i)
      outputs.push_back(IsAligned(args.outputs[i]) ? args.outputs[i] : of_outputs[i].part.In(args));
    run({inputs, outputs, inner.In(args), args.settings});
    for (size_t i = 0; i < of_outputs.size(); ++i) {
      if (outputs[i] != args.outputs[i])
        CopyOnGpu(args.outputs[i], outputs[i], of_outputs[i].bytes);
    }
  };
  kernel.scratch_bytes = scratch.bytes();
  return kernel;
}

}  // namespace sennit::gpu
