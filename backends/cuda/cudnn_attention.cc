// Attention of 16-bit floats, and its gradient, by cuDNN's fused engines. They recognize one exact
// sequence of operations, with its types, so these graphs cannot be simplified.
#include <limits>

#include "cuda/cudnn_plan.h"
#include "gpu/kernels/attention_masks.h"
#include "prim/attention.h"

namespace sennit::cuda {
namespace {

using Form = AttentionForm;
using Part = gpu::ScratchPart<std::byte>;
using Operands = SmallVector<std::byte*, 16>;
constexpr DType kWide = DType::kFloat32;
constexpr std::array kProjections = {Form::kQueries, Form::kKeys, Form::kValues};

bool HasLengths(const Form& f) { return f.masking == Form::Masking::kLengths; }

// What both directions share. Their operands begin with the queries, keys, values and result, and
// then the bias that stands for the lengths and the dropout's factors, where there are any.
class Problem {
 public:
  Problem(const Form& form, const Signature& signature, gpu::ScratchLayout& scratch)
      : f(form), dtype(signature.inputs[0].dtype) {
    RequireSupport(signature);
    if (HasLengths(f)) {
      lengths_shape_ = signature.inputs[f.mask_input()].shape;
      bias_ = scratch.Add<uint16_t>(NumElements(BiasShape()));
    }
    if (f.has_dropout) factors_ = scratch.Add<uint16_t>(rows() * f.keys);
  }

  Form f;
  DType dtype;

  Layout Of(Form::Operand x) const {
    const HeadStrides strides = f.strides(x);
    return {{f.batch, f.heads, f.steps(x), f.size(x)},
            {strides.batch, strides.head, strides.step, 1}};
  }
  Layout ByQuery(int64_t size) const { return Layout::Dense({f.batch, f.heads, f.queries, size}); }
  Layout Scores() const { return ByQuery(f.keys); }
  int64_t rows() const { return f.batch * f.heads * f.queries; }
  Shape BiasShape() const { return {lengths_shape_[0], lengths_shape_[1], f.queries, f.keys}; }

  std::byte* Within(std::span<std::byte* const> arrays, Form::Operand x) const {
    return arrays[f.layouts[x].input] + f.strides(x).offset * SizeOf(dtype);
  }

  // Fills the masks, and returns the first operands.
  Operands Prepare(const KernelArgs& args, std::byte* result) const {
    Operands operands;
    for (const Form::Operand x : kProjections) operands.push_back(Within(args.inputs, x));
    operands.push_back(result);
    if (HasLengths(f)) {
      operands.push_back(reinterpret_cast<std::byte*>(bias_.In(args)));
      gpu::ForEach(NumElements(BiasShape()),
                   gpu::BiasFromCounts{bias_.In(args), Counts(args), lengths_shape_[1], f.queries,
                                       f.keys, BitsOf(-std::numeric_limits<float>::infinity())});
    }
    if (f.has_dropout) {
      operands.push_back(reinterpret_cast<std::byte*>(factors_.In(args)));
      gpu::ForEach(
          rows() * f.keys,
          gpu::FactorsFromFlags{factors_.In(args), args.In<uint8_t>(f.kept_input()), BitsOf(1)});
    }
    return operands;
  }

  // Of an array like the result.
  void ClearBlindQueries(const KernelArgs& args, std::byte* array) const {
    const HeadStrides strides = f.strides(Form::kResult);
    gpu::ForEach(rows(), gpu::ClearBlindQueries{reinterpret_cast<uint16_t*>(array), Counts(args),
                                                f.heads, f.queries, f.value_size, strides.batch,
                                                strides.head, strides.step});
  }

 private:
  void RequireSupport(const Signature& signature) const {
    constexpr int64_t kMaxSize = 128;
    constexpr int64_t kSizeUnit = 8;
    if (!IsShortFloat(dtype)) throw Refusal("it fuses only 16-bit floats");
    if (f.has_bias || (f.masking != Form::Masking::kNone && !HasLengths(f)))
      throw Refusal("it loses the weights of a row whose scores are all hugely negative");
    if (f.queries == 1 || f.keys == 1) throw Refusal("a sequence has one step");
    for (const int64_t size : {f.key_size, f.value_size}) {
      if (size > kMaxSize || size % kSizeUnit != 0)
        throw Refusal("a head's size must be a multiple of 8, up to 128");
    }
    if (f.has_dropout && signature.inputs[f.kept_input()].shape != Scores().sizes)
      throw Refusal("the dropout is broadcast");
  }

  uint16_t BitsOf(float value) const {
    return dtype == DType::kFloat16 ? Float16::From(value).bits : BFloat16::From(value).bits;
  }

  gpu::KeyCounts Counts(const KernelArgs& args) const {
    const Shape strides = StridesOf(lengths_shape_);
    const auto stride = [&](size_t axis) { return lengths_shape_[axis] == 1 ? 0 : strides[axis]; };
    return {args.In<int64_t>(f.mask_input()), stride(0), stride(1), stride(2)};
  }

  Shape lengths_shape_;
  gpu::ScratchPart<uint16_t> bias_, factors_;
};

// A graph with the first operands declared.
class AttentionGraph : public OperationGraph {
 public:
  AttentionGraph(const Problem& p, bool transposes_values)
      : queries(Operand(p.dtype, p.Of(Form::kQueries))),
        keys(Operand(p.dtype, p.Of(Form::kKeys).Transposed())),
        values(Operand(p.dtype,
                       transposes_values ? p.Of(Form::kValues).Transposed() : p.Of(Form::kValues))),
        result(Operand(p.dtype, p.Of(Form::kResult))),
        scale(Number(static_cast<float>(p.f.scale), 4)),
        scores_(p.Scores()) {
    if (HasLengths(p.f)) bias_ = Operand(p.dtype, Layout::Dense(p.BiasShape()));
    if (!p.f.has_dropout) return;
    dropout = Dropout{Operand(p.dtype, scores_), Number(static_cast<float>(p.f.kept_scale), 4)};
  }

  struct Dropout {
    Descriptor factors, scale;
  };
  Descriptor queries, keys, values, result, scale;
  std::optional<Dropout> dropout;

  Descriptor LikeScores(DType dtype = kWide) { return Intermediate(dtype, scores_); }
  Descriptor OnScores(cudnnPointwiseMode_t mode, std::initializer_list<Descriptor> inputs,
                      DType dtype = kWide) {
    return Pointwise(mode, inputs, LikeScores(dtype));
  }
  Descriptor Scores() {
    const Descriptor scaled =
        OnScores(CUDNN_POINTWISE_MUL, {Product(queries, keys, LikeScores()), scale});
    return bias_ ? OnScores(CUDNN_POINTWISE_ADD, {scaled, *bias_}) : scaled;
  }

 private:
  Layout scores_;
  std::optional<Descriptor> bias_;
};

// With `keeps_logs`, the last operand receives the logarithm of each softmax's denominator.
OperationGraph ForwardGraph(const Problem& p, bool keeps_logs) {
  AttentionGraph g(p, /*transposes_values=*/false);
  const auto by_row = [&] { return g.Intermediate(kWide, p.ByQuery(1)); };
  const Descriptor scores = g.Scores();
  const Descriptor most = g.Reduction(CUDNN_REDUCE_TENSOR_MAX, scores, by_row());
  const Descriptor powers =
      g.OnScores(CUDNN_POINTWISE_EXP, {g.OnScores(CUDNN_POINTWISE_SUB, {scores, most})});
  const Descriptor sum = g.Reduction(CUDNN_REDUCE_TENSOR_ADD, powers, by_row());
  const Descriptor log = g.Pointwise(CUDNN_POINTWISE_LOG, {sum}, by_row());
  g.Pointwise(CUDNN_POINTWISE_ADD, {most, log},
              keeps_logs ? g.Operand(kWide, p.ByQuery(1)) : by_row());
  Descriptor weights = g.OnScores(CUDNN_POINTWISE_DIV, {powers, sum}, g.dropout ? kWide : p.dtype);
  if (g.dropout) {
    weights = g.OnScores(CUDNN_POINTWISE_MUL, {weights, g.dropout->scale});
    weights = g.OnScores(CUDNN_POINTWISE_MUL, {weights, g.dropout->factors}, p.dtype);
  }
  g.Product(weights, g.values, g.result);
  return g;
}

// The further operands are the forward graph's logarithms, the cotangents of the result, queries,
// keys and values, and room for a number and (unless `is_ordered`) a vector for each query.
OperationGraph BackwardGraph(const Problem& p, bool is_ordered) {
  AttentionGraph g(p, /*transposes_values=*/true);
  const Descriptor logs = g.Operand(kWide, p.ByQuery(1));
  const Descriptor of_result = g.Operand(p.dtype, p.Of(Form::kResult));
  const Descriptor of_queries = g.Operand(p.dtype, p.Of(Form::kQueries));
  const Descriptor of_keys = g.Operand(p.dtype, p.Of(Form::kKeys));
  const Descriptor of_values = g.Operand(p.dtype, p.Of(Form::kValues));
  const auto times = [&](const Descriptor& a, const Descriptor& b) {
    return g.OnScores(CUDNN_POINTWISE_MUL, {a, b});
  };
  const auto transposed = [&](const Descriptor& x) {
    return g.View(x, g.Intermediate(p.dtype, p.Scores().Transposed()));
  };

  const Descriptor overlap =
      g.Reduction(CUDNN_REDUCE_TENSOR_ADD,
                  g.Pointwise(CUDNN_POINTWISE_MUL, {of_result, g.result},
                              g.Intermediate(kWide, p.ByQuery(p.f.value_size))),
                  g.Intermediate(kWide, p.ByQuery(1)));
  const Descriptor unscale = g.Number(g.dropout ? static_cast<float>(1 / p.f.kept_scale) : 1, 4);
  const Descriptor mean =
      g.Pointwise(CUDNN_POINTWISE_MUL, {overlap, unscale}, g.Operand(kWide, p.ByQuery(1)));

  const Descriptor weights =
      g.OnScores(CUDNN_POINTWISE_EXP, {g.OnScores(CUDNN_POINTWISE_SUB, {g.Scores(), logs})});
  const Descriptor kept =
      g.dropout ? times(times(weights, g.dropout->factors), g.dropout->scale) : weights;
  g.Product(transposed(kept), of_result, of_values);

  Descriptor slope = g.Product(of_result, g.values, g.LikeScores());
  if (g.dropout) slope = times(slope, g.dropout->factors);
  slope = times(g.OnScores(CUDNN_POINTWISE_SUB, {slope, mean}), weights);
  if (g.dropout) slope = times(slope, g.dropout->scale);
  slope = times(slope, g.scale);
  g.Product(transposed(slope), g.queries, of_keys);

  const Descriptor keys = g.View(g.keys, g.Intermediate(kWide, p.Of(Form::kKeys)));
  if (is_ordered) {
    g.Product(slope, keys, of_queries);
  } else {
    g.Pointwise(CUDNN_POINTWISE_IDENTITY,
                {g.Product(slope, keys, g.Operand(kWide, p.ByQuery(p.f.key_size)))}, of_queries);
  }
  return g;
}

Kernel AttentionKernel(const Attention& attention, const KernelRequest& request) {
  gpu::ScratchLayout scratch;
  const Problem p(attention.form(), request.signature, scratch);
  const auto plan = EnginePlan::For(request, "", {}, [&] { return ForwardGraph(p, false); });
  const auto run = [p, plan,
                    workspace = scratch.Add(plan->workspace_bytes())](const KernelArgs& args) {
    plan->Run(p.Prepare(args, args.outputs[0]), workspace.In(args));
    if (HasLengths(p.f)) p.ClearBlindQueries(args, args.outputs[0]);
  };
  return gpu::WithAlignedOperands({run, scratch.bytes()}, request.signature);
}

// The arrays that have parts from which nothing is read. cuDNN overwrites, so none may be read
// twice.
std::vector<size_t> PartlyReadArrays(const Form& f) {
  std::vector<size_t> arrays;
  for (const Form::Operand x : kProjections) {
    const HeadLayout& mine = f.layouts[x];
    int64_t readers = 0;
    for (const Form::Operand y : kProjections) {
      const HeadLayout& other = f.layouts[y];
      if (other.input != mine.input) continue;
      ++readers;
      if (y != x && (other.part == mine.part || other.parts != mine.parts ||
                     f.strides(y).step != f.strides(x).step || other.order != mine.order ||
                     f.size(y) != f.size(x)))
        throw Refusal("its operands overlap");
    }
    if (readers < mine.parts && std::ranges::count(arrays, mine.input) == 0)
      arrays.push_back(mine.input);
  }
  return arrays;
}

Kernel GradientKernel(const AttentionGradient& gradient, const KernelRequest& request) {
  const Signature& signature = request.signature;
  gpu::ScratchLayout scratch;
  const Problem p(gradient.form(), signature, scratch);
  // NVIDIA's own frontend adds a mask to work around these versions.
  if (cudnnGetVersion() <= 91500 && p.f.keys % 128 != 0)
    throw Refusal("up to version 9.15.0, the number of keys must be a multiple of 128");
  const std::vector<size_t> partly_read = PartlyReadArrays(p.f);
  const bool is_ordered = Arithmetic::For(p.dtype).deterministic;
  const auto backward =
      EnginePlan::For(request, "backward", {}, [&] { return BackwardGraph(p, is_ordered); });
  const auto forward =
      EnginePlan::For(request, "forward", {}, [&] { return ForwardGraph(p, true); });

  const size_t result_bytes = signature.inputs.back().bytes();
  const Part result = scratch.Add(result_bytes);
  const Part cotangent = scratch.Add(HasLengths(p.f) ? result_bytes : 0);
  const Part logs = scratch.Add(p.rows() * sizeof(float));
  const Part means = scratch.Add(p.rows() * sizeof(float));
  const size_t sums_bytes = is_ordered ? 0 : p.rows() * p.f.key_size * sizeof(float);
  const Part sums = scratch.Add(sums_bytes);
  const Part workspace =
      scratch.Add(std::max(forward->workspace_bytes(), backward->workspace_bytes()));
  const auto run = [=](const KernelArgs& args) {
    Operands operands = p.Prepare(args, result.In(args));
    operands.push_back(logs.In(args));
    forward->Run(operands, workspace.In(args));

    operands.push_back(HasLengths(p.f) ? cotangent.In(args) : args.inputs.back());
    if (HasLengths(p.f)) {
      gpu::CopyOnGpu(operands.back(), args.inputs.back(), result_bytes);
      p.ClearBlindQueries(args, operands.back());
    }
    for (const size_t i : partly_read)
      gpu::FillOnGpu(args.outputs[i], 0, signature.outputs[i].bytes());
    for (const Form::Operand x : kProjections) operands.push_back(p.Within(args.outputs, x));
    operands.push_back(means.In(args));
    if (!is_ordered) operands.push_back(sums.In(args));
    gpu::FillOnGpu(sums.In(args), 0, sums_bytes);
    backward->Run(operands, workspace.In(args));
  };
  return gpu::WithAlignedOperands({run, scratch.bytes()}, signature);
}

constexpr auto kFamily = "cudnn-attention";
const LibraryKernels<Attention> kForward(kFamily, AttentionKernel, Keeps::kWhatItTakes);
const LibraryKernels<AttentionGradient> kBackward(kFamily, GradientKernel, Keeps::kWhatItTakes);

}  // namespace
}  // namespace sennit::cuda
