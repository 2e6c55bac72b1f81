#include "prim/attention_kernel.h"

#include <algorithm>
#include <atomic>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "prim/loops.h"
#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/attention_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "prim/lines-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

using Form = AttentionForm;
using Masking = Form::Masking;

constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = kLanes >= 16 ? 4 : 2;  // As many as the registers hold.
constexpr int64_t kQueriesAtOnce = 8 * kTileRows;

int64_t WholeVectors(int64_t count) { return CeilDiv(count, kLanes) * kLanes; }

// A left factor, which may be transposed and may lie anywhere.
struct Strided {
  const float* data;
  int64_t row_pitch, column_pitch;
};

// A matrix in scratch memory. Its rows go on to a whole number of vectors.
struct Matrix {
  float* data;
  int64_t pitch;

  float* row(int64_t i) const { return data + i * pitch; }
  Strided plain() const { return {data, pitch, 1}; }
  Strided transposed() const { return {data, 1, pitch}; }
};

// Rows past `rows` repeat the last one, and are not stored.
template <int64_t kVectors>
HWY_NOINLINE void MultiplyTile(int64_t rows, int64_t depth, Strided a, Matrix b, Matrix c,
                               bool accumulate) {
  std::array<const float*, kTileRows> a_rows;
  Vector sums[kTileRows][kVectors];  // NOLINT(*-c-arrays): std::array would drop the attributes.
  HWY_UNROLL(6)
  for (int64_t i = 0; i < kTileRows; ++i) {
    a_rows[i] = a.data + std::min(i, rows - 1) * a.row_pitch;
    HWY_UNROLL(4)
    for (int64_t j = 0; j < kVectors; ++j) sums[i][j] = All(0);
  }
  for (int64_t k = 0; k < depth; ++k) {
    Vector factors[kVectors];  // NOLINT(*-c-arrays)
    HWY_UNROLL(4)
    for (int64_t j = 0; j < kVectors; ++j) factors[j] = Whole{j * kLanes}.Load(b.row(k));
    HWY_UNROLL(6)
    for (int64_t i = 0; i < kTileRows; ++i) {
      const Vector element = All(a_rows[i][k * a.column_pitch]);
      HWY_UNROLL(4)
      for (int64_t j = 0; j < kVectors; ++j)
        sums[i][j] = hn::MulAdd(element, factors[j], sums[i][j]);
    }
  }
  HWY_UNROLL(6)
  for (int64_t i = 0; i < kTileRows; ++i) {
    if (i >= rows) break;
    HWY_UNROLL(4)
    for (int64_t j = 0; j < kVectors; ++j) {
      const Whole at{j * kLanes};
      at.Store(accumulate ? hn::Add(sums[i][j], at.Load(c.row(i))) : sums[i][j], c.row(i));
    }
  }
}

// c = a * b, plus c if `accumulate`. At these sizes the BLAS would spend a third of its time
// packing.
void Multiply(int64_t rows, int64_t columns, int64_t depth, Strided a, Matrix b, Matrix c,
              bool accumulate = false) {
  constexpr int64_t kDepthAtOnce = 64;  // Keeps a panel of b in the first cache.
  for (int64_t column = 0; column < columns;) {
    const int64_t left = CeilDiv(columns - column, kLanes);
    const int64_t vectors = left >= kTileVectors ? kTileVectors : std::min<int64_t>(left, 2);
    const auto tile = vectors == 1   ? MultiplyTile<1>
                      : vectors == 2 ? MultiplyTile<2>
                                     : MultiplyTile<kTileVectors>;
    for (int64_t k = 0; k < depth; k += kDepthAtOnce) {
      for (int64_t row = 0; row < rows; row += kTileRows) {
        tile(rows - row, std::min(kDepthAtOnce, depth - k),
             {a.data + row * a.row_pitch + k * a.column_pitch, a.row_pitch, a.column_pitch},
             {b.row(k) + column, b.pitch}, {c.row(row) + column, c.pitch}, accumulate || k > 0);
      }
    }
    column += vectors * kLanes;
  }
}

// Hands out one thread's scratch memory. Without any, it only measures.
class Scratch {
 public:
  explicit Scratch(std::byte* memory) : memory_(reinterpret_cast<float*>(memory)) {}
  size_t bytes() const { return CheckedSize(used_ * sizeof(float)); }

  Matrix Take(int64_t rows, int64_t columns) {
    // An odd number of cache lines, so that a column does not fall into a few of the cache's sets.
    constexpr int64_t kLine = 16;
    const int64_t pitch = (CeilDiv(columns, kLine) | 1) * kLine;
    const int64_t start = std::exchange(used_, used_ + rows * pitch);
    return {memory_ == nullptr ? nullptr : memory_ + start, pitch};
  }

 private:
  float* memory_;
  int64_t used_ = 0;
};

// Finds the rows of an input that broadcasts to (batch, heads, queries, keys).
struct SideInput {
  SideInput() = default;
  SideInput(const Signature& signature, size_t input) : input(input) {
    const Shape& shape = signature.inputs[input].shape;
    strides = StridesOf(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
  }

  size_t input = 0;
  Shape strides;
};

struct Problem {
  Problem(const Form& f, const Signature& signature) : form(f) {
    for (const Form::Operand x : {Form::kQueries, Form::kKeys, Form::kValues, Form::kResult})
      strides[x] = f.strides(x);
    if (f.has_bias) bias = {signature, f.bias_input()};
    if (f.masking != Masking::kNone) mask = {signature, f.mask_input()};
    if (f.has_dropout) kept = {signature, f.kept_input()};
  }

  Form form;
  std::array<HeadStrides, 4> strides = {};
  SideInput bias, mask, kept;
  TransposeLoop transpose = TransposeLoopFor(sizeof(float));
  Loop widen_bytes = ConversionLoop(DType::kFloat32, DType::kUInt8);
};

// One head of one sample.
class Head {
 public:
  Head(const Problem& problem, const KernelArgs& args, int64_t index)
      : p_(problem),
        f_(problem.form),
        args_(args),
        sample_(index / f_.heads),
        head_(index % f_.heads) {}

  const float* Input(Form::Operand x, int64_t step = 0) const {
    const size_t input = x == Form::kResult ? f_.num_inputs() : f_.layouts[x].input;
    return args_.In<float>(input) + Offset(x, step);
  }

  void Load(Form::Operand x, int64_t first, int64_t count, Matrix to) const {
    for (int64_t i = 0; i < count; ++i) {
      const float* from = Input(x, first + i);
      Runs{0, f_.size(x)}.ForEach(
          [&](auto at) HWY_ATTR { Whole{at.offset}.Store(at.Load(from), to.row(i)); });
    }
  }

  void LoadTransposed(Form::Operand x, Matrix to) const {
    for (int64_t i = 0; f_.keys % kLanes != 0 && i < f_.size(x); ++i)
      Whole{WholeVectors(f_.keys) - kLanes}.Store(All(0), to.row(i));
    p_.transpose(f_.keys, f_.size(x), to.data, to.pitch, Input(x), p_.strides[x].step);
  }

  // Into the result, or into the cotangent of an operand.
  void Store(Form::Operand x, int64_t first, int64_t count, Matrix from) const {
    for (int64_t i = 0; i < count; ++i) {
      float* to = args_.Out<float>(f_.layouts[x].input) + Offset(x, first + i);
      Runs{0, f_.size(x)}.ForEach([&](auto at) HWY_ATTR { at.Store(at.Load(from.row(i)), to); });
    }
  }

  // Turns the products of one query with the keys into their softmax. `spare` is as long.
  HWY_FLATTEN void Softmax(int64_t query, float* row, float* spare) const {
    const int64_t length = f_.masking == Masking::kLengths
                               ? std::clamp<int64_t>(*Side<int64_t>(p_.mask, query), 0, f_.keys)
                               : f_.keys;
    std::fill(row + length, row + f_.keys, 0.0F);
    const Runs line{0, length};
    Vector scale = All(static_cast<float>(f_.scale));
    if (f_.has_bias) {
      const float* bias = Line(p_.bias, query, spare);
      line.ForEach([&](auto at)
                       HWY_ATTR { at.Store(hn::MulAdd(at.Load(row), scale, at.Load(bias)), row); });
      scale = All(1);
    }
    const float* mask = Fills() ? Line(p_.mask, query, spare) : nullptr;
    const Vector fill = All(static_cast<float>(f_.fill));
    const Vector top = line.Fold<Greatest>([&](auto at) HWY_ATTR {
      Vector score = hn::Mul(at.Load(row), scale);
      if (mask != nullptr) score = hn::IfThenElse(hn::Eq(at.Load(mask), All(0)), fill, score);
      at.Store(score, row);
      return score;
    });
    const Vector total = SumOver(line, [&](auto at) HWY_ATTR {
      const Vector weight = SoftmaxWeight(hn::Sub(at.Load(row), top));
      at.Store(weight, row);
      return weight;
    });
    const Vector factor = hn::Div(All(1), total);
    line.ForEach([&](auto at) HWY_ATTR { at.Store(hn::Mul(at.Load(row), factor), row); });
  }

  bool HasFactors() const { return f_.has_dropout || f_.masking == Masking::kFillAndWeight; }

  // What the softmax of one query is multiplied by.
  HWY_FLATTEN void Factors(int64_t query, float* factors, float* spare) const {
    const Runs line{0, f_.keys};
    if (f_.has_dropout && p_.kept.strides[3] != 0) {
      p_.widen_bytes(f_.keys, factors, Side<uint8_t>(p_.kept, query), nullptr, nullptr);
    } else {
      std::fill_n(factors, f_.keys, f_.has_dropout ? *Side<uint8_t>(p_.kept, query) : 1);
    }
    const Vector scale = All(static_cast<float>(f_.kept_scale));
    const float* mask =
        f_.masking == Masking::kFillAndWeight ? Line(p_.mask, query, spare) : nullptr;
    line.ForEach([&](auto at) HWY_ATTR {
      at.Store(hn::Mul(at.Load(factors), mask == nullptr ? scale : hn::Mul(scale, at.Load(mask))),
               factors);
    });
  }

  // Turns the cotangent of one query's softmax into that of its products with the keys.
  HWY_FLATTEN void PullThroughSoftmax(int64_t query, const float* softmax, float* row,
                                      float* spare) const {
    const Runs line{0, f_.keys};
    const Vector total =
        SumOver(line, [&](auto at) HWY_ATTR { return hn::Mul(at.Load(softmax), at.Load(row)); });
    const Vector scale = All(static_cast<float>(f_.scale));
    const float* mask = Fills() ? Line(p_.mask, query, spare) : nullptr;
    line.ForEach([&](auto at) HWY_ATTR {
      const Vector slope = hn::Mul(hn::Mul(at.Load(softmax), scale), hn::Sub(at.Load(row), total));
      at.Store(mask == nullptr ? slope : hn::IfThenZeroElse(hn::Eq(at.Load(mask), All(0)), slope),
               row);
    });
  }

 private:
  bool Fills() const {
    return f_.masking == Masking::kFill || f_.masking == Masking::kFillAndWeight;
  }
  int64_t Offset(Form::Operand x, int64_t step) const {
    const HeadStrides& s = p_.strides[x];
    return s.offset + sample_ * s.batch + head_ * s.head + step * s.step;
  }
  template <class T>
  const T* Side(const SideInput& side, int64_t query) const {
    return args_.In<T>(side.input) + sample_ * side.strides[0] + head_ * side.strides[1] +
           query * side.strides[2];
  }
  const float* Line(const SideInput& side, int64_t query, float* spare) const {
    if (side.strides[3] != 0) return Side<float>(side, query);
    std::fill_n(spare, f_.keys, *Side<float>(side, query));
    return spare;
  }

  const Problem& p_;
  const Form& f_;
  const KernelArgs& args_;
  int64_t sample_, head_;
};

HWY_FLATTEN void Scale(int64_t count, float* row, const float* factors) {
  Runs{0, count}.ForEach([&](auto at)
                             HWY_ATTR { at.Store(hn::Mul(at.Load(row), at.Load(factors)), row); });
}

class Forward {
 public:
  static constexpr bool kDividesQueries = true;

  Forward(const Form& f, Scratch& scratch)
      : f_(f),
        keys_transposed_(scratch.Take(f.key_size, f.keys)),
        values_(scratch.Take(f.keys, f.value_size)),
        queries_(scratch.Take(kQueriesAtOnce, f.key_size)),
        weights_(scratch.Take(kQueriesAtOnce, f.keys)),
        result_(scratch.Take(kQueriesAtOnce, f.value_size)),
        spare_(scratch.Take(2, f.keys)) {}

  void Run(const Head& head, int64_t begin, int64_t end) const {
    head.LoadTransposed(Form::kKeys, keys_transposed_);
    head.Load(Form::kValues, 0, f_.keys, values_);
    for (int64_t first = begin; first < end; first += kQueriesAtOnce) {
      const int64_t count = std::min(kQueriesAtOnce, end - first);
      head.Load(Form::kQueries, first, count, queries_);
      Multiply(count, f_.keys, f_.key_size, queries_.plain(), keys_transposed_, weights_);
      for (int64_t i = 0; i < count; ++i) {
        head.Softmax(first + i, weights_.row(i), spare_.row(0));
        if (!head.HasFactors()) continue;
        head.Factors(first + i, spare_.row(1), spare_.row(0));
        Scale(f_.keys, weights_.row(i), spare_.row(1));
      }
      Multiply(count, f_.value_size, f_.keys, weights_.plain(), values_, result_);
      head.Store(Form::kResult, first, count, result_);
    }
  }

 private:
  const Form& f_;
  Matrix keys_transposed_, values_, queries_, weights_, result_, spare_;
};

class Backward {
 public:
  static constexpr bool kDividesQueries = false;  // They all add to the cotangents of the keys.

  Backward(const Form& f, Scratch& scratch)
      : f_(f),
        keys_(scratch.Take(f.keys, f.key_size)),
        keys_transposed_(scratch.Take(f.key_size, f.keys)),
        values_transposed_(scratch.Take(f.value_size, f.keys)),
        queries_(scratch.Take(kQueriesAtOnce, f.key_size)),
        weights_(scratch.Take(kQueriesAtOnce, f.keys)),
        spare_(scratch.Take(2, f.keys)),
        of_result_(scratch.Take(kQueriesAtOnce, f.value_size)),
        of_scores_(scratch.Take(kQueriesAtOnce, f.keys)),
        of_queries_(scratch.Take(kQueriesAtOnce, f.key_size)),
        of_keys_(scratch.Take(f.keys, f.key_size)),
        of_values_(scratch.Take(f.keys, f.value_size)) {}

  void Run(const Head& head, int64_t begin, int64_t end) const {
    head.Load(Form::kKeys, 0, f_.keys, keys_);
    head.LoadTransposed(Form::kKeys, keys_transposed_);
    head.LoadTransposed(Form::kValues, values_transposed_);
    for (int64_t first = begin; first < end; first += kQueriesAtOnce) {
      const int64_t count = std::min(kQueriesAtOnce, end - first);
      head.Load(Form::kQueries, first, count, queries_);
      head.Load(Form::kResult, first, count, of_result_);
      Multiply(count, f_.keys, f_.key_size, queries_.plain(), keys_transposed_, weights_);
      Multiply(count, f_.keys, f_.value_size, of_result_.plain(), values_transposed_, of_scores_);
      for (int64_t i = 0; i < count; ++i)
        PullRow(head, first + i, weights_.row(i), of_scores_.row(i));
      Multiply(count, f_.key_size, f_.keys, of_scores_.plain(), keys_, of_queries_);
      head.Store(Form::kQueries, first, count, of_queries_);
      const bool accumulate = first > begin;
      Multiply(f_.keys, f_.key_size, count, of_scores_.transposed(), queries_, of_keys_,
               accumulate);
      Multiply(f_.keys, f_.value_size, count, weights_.transposed(), of_result_, of_values_,
               accumulate);
    }
    head.Store(Form::kKeys, 0, f_.keys, of_keys_);
    head.Store(Form::kValues, 0, f_.keys, of_values_);
  }

 private:
  void PullRow(const Head& head, int64_t query, float* weights, float* cotangents) const {
    float* const factors = spare_.row(1);
    head.Softmax(query, weights, spare_.row(0));
    if (head.HasFactors()) {
      head.Factors(query, factors, spare_.row(0));
      Scale(f_.keys, cotangents, factors);
    }
    head.PullThroughSoftmax(query, weights, cotangents, spare_.row(0));
    if (head.HasFactors()) Scale(f_.keys, weights, factors);
  }

  const Form& f_;
  Matrix keys_, keys_transposed_, values_transposed_, queries_, weights_, spare_;
  Matrix of_result_, of_scores_, of_queries_, of_keys_, of_values_;
};

// A task is one head, or a band of its queries if there are few heads.
template <class Pass>
Kernel KernelOf(const Form& f, const Signature& signature) {
  const int64_t heads = f.batch * f.heads;
  const int64_t wanted_bands = Pass::kDividesQueries ? CeilDiv(2 * NumThreads(), heads) : 1;
  const int64_t band = CeilDiv(CeilDiv(f.queries, wanted_bands), kQueriesAtOnce) * kQueriesAtOnce;
  const int64_t bands = CeilDiv(f.queries, band);
  const int64_t threads = std::min<int64_t>(
      NumThreads(), CeilDiv(heads * bands, GrainFor(4 * std::min(band, f.queries) * f.keys)));
  Scratch measure(nullptr);
  [[maybe_unused]] const Pass measured(f, measure);
  const auto run = [=, problem = Problem(f, signature),
                    bytes = measure.bytes()](const KernelArgs& args) {
    std::atomic<int64_t> next = 0;
    ParallelPieces(threads, [&](int64_t thread) {
      Scratch scratch(args.scratch + thread * bytes);
      const Pass pass(problem.form, scratch);
      for (int64_t task = next++; task < heads * bands; task = next++) {
        const int64_t begin = task % bands * band;
        pass.Run(Head(problem, args, task / bands), begin,
                 std::min(begin + band, problem.form.queries));
      }
    });
  };
  return {run, CheckedSize(threads * measure.bytes())};
}

}  // namespace

Kernel MakeAttentionPass(const Form& form, const Signature& signature, bool forward) {
  return forward ? KernelOf<Forward>(form, signature) : KernelOf<Backward>(form, signature);
}

}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

HWY_EXPORT(MakeAttentionPass);

Kernel AttentionKernel(const AttentionForm& form, const Signature& signature) {
  return HWY_DYNAMIC_DISPATCH(MakeAttentionPass)(form, signature, true);
}

Kernel AttentionGradientKernel(const AttentionForm& form, const Signature& signature) {
  Kernel kernel = HWY_DYNAMIC_DISPATCH(MakeAttentionPass)(form, signature, false);
  const std::span operands = std::span(form.layouts).first(AttentionForm::kResult);
  for (size_t array = 0; array < form.num_arrays(); ++array) {
    if (std::ranges::count(operands, array, &HeadLayout::input) ==
        std::ranges::find(operands, array, &HeadLayout::input)->parts)
      continue;
    kernel.run = [array, bytes = signature.outputs[array].bytes(),
                  run = std::move(kernel.run)](const KernelArgs& args) {
      std::fill_n(args.outputs[array], bytes, std::byte{0});
      run(args);
    };
  }
  return kernel;
}

}  // namespace sennit
#endif
