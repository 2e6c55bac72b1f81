// What the oneDNN kernels share: its engine on Sennit's threads, and weights in its layouts.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <vector>

#include "onednn_layouts.h"
#include "prim/convolution.h"
#include "prim/integer_product.h"
#include "prim/matmul.h"

namespace sennit::onednn {

inline constexpr auto kFloat = dnnl::memory::data_type::f32;

// Also tells oneDNN how many threads the primitives that this thread makes next will have.
const dnnl::engine& Engine();

// The attributes of a primitive that takes its scratch memory from the plan and ends with the
// residual and the ReLU of an epilogue.
dnnl::primitive_attr AttributesFor(const Epilogue& epilogue);

// Whether the CPU has these, and oneDNN is allowed to use them.
bool HasInstructions(dnnl::cpu_isa isa);

// Whether oneDNN has something better than its reference code.
bool IsTuned(const dnnl::primitive_desc_base& choice);

// A primitive, with the role and the layout of each array that a kernel passes to it.
class Call {
 public:
  // The role of an input that the primitive adds to. A plan can often give the output its memory,
  // which spares a copy and keeps one array less in the cache.
  static constexpr int kSummand = -1;

  struct Operand {
    int role;
    Desc desc;
  };

  Call(const dnnl::primitive_desc_base& choice, std::vector<Operand> inputs, Operand output);
  // Adds the inputs that an epilogue has.
  Call& Then(const Epilogue& epilogue, const Desc& bias);

  size_t scratch_bytes() const { return scratch_.get_size(); }
  void Run(std::span<std::byte* const> inputs, std::byte* output, std::byte* scratch) const;
  Kernel AsKernel() const;
  SmallVector<size_t, 4> Overwritable() const;

 private:
  dnnl::primitive primitive_;
  std::vector<Operand> inputs_;
  Operand output_;
  Desc scratch_;
  float ceiling_ = kNoCeiling;
};

// A function that copies from one layout to another.
std::function<void(const std::byte* from, std::byte* to)> Reorder(const Desc& from, const Desc& to);

// Nothing if the two are the same.
std::optional<Kernel::Packing> PackingBetween(const Desc& plain, const Desc& packed);

std::optional<Kernel> ConvolutionKernel(const Convolution& convolution,
                                        const KernelRequest& request);
std::optional<Kernel> MatrixProductKernel(const MatrixProduct& product,
                                          const KernelRequest& request);

bool HasIntegerKernel(const IntegerProduct& product, const Signature& signature);
Kernel IntegerKernel(const IntegerProduct& product, const KernelRequest& request);

}  // namespace sennit::onednn
