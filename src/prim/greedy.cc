#include "prim/greedy.h"

#include <algorithm>

#include "base/thread_pool.h"

namespace sennit {
namespace {

template <class T>
T Overlap(const T* a, const T* b) {
  const T width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const T height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width <= 0 || height <= 0) return 0;
  const T shared = width * height;
  return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared);
}

class Suppression final : public Primitive {
 public:
  explicit Suppression(OverlapLimit limit) : limit_(limit) {}

  std::string Describe() const override {
    return fmt::format("survivors {} {}", limit_.threshold, limit_.is_inclusive);
  }
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[2]}; }
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const override {
    return {};
  }
  Kernel PortableKernel(const Signature& signature) const override {
    const Shape& shape = signature.outputs[0].shape;
    return WithFloatType(signature.outputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[limit = limit_, batch = shape[0], count = shape[1]](const KernelArgs& args) {
        ParallelFor(batch, GrainFor(count * count), [&](int64_t begin, int64_t end) {
          for (int64_t image = begin; image < end; ++image)
            Run<T>(args, image * count, (image + 1) * count, limit);
        });
      }};
    });
  }

 private:
  template <class T>
  static void Run(const KernelArgs& args, int64_t first, int64_t last, OverlapLimit limit) {
    const T* corners = args.In<T>(0);
    const T* groups = args.In<T>(1);
    const auto threshold = static_cast<T>(limit.threshold);
    std::vector<int64_t> survivors;
    for (int64_t box = first; box < last; ++box) {
      const auto suppresses = [&](int64_t other) {
        if (groups[other] != groups[box]) return false;
        const T overlap = Overlap(corners + 4 * other, corners + 4 * box);
        return limit.is_inclusive ? overlap >= threshold : overlap > threshold;
      };
      const bool survives = args.In<T>(2)[box] != 0 && std::ranges::none_of(survivors, suppresses);
      if (survives) survivors.push_back(box);
      args.Out<T>(0)[box] = survives ? 1 : 0;
    }
  }

  OverlapLimit limit_;
};

template <class T>
void Pair(const T* scores, T threshold, int64_t max_pairs, std::span<int64_t> of_rows,
          std::span<int64_t> of_columns) {
  std::ranges::fill(of_rows, -1);
  std::ranges::fill(of_columns, -1);
  const int64_t columns = std::ssize(of_columns);
  std::vector<int64_t> cells;
  for (int64_t cell = 0; cell < std::ssize(of_rows) * columns; ++cell) {
    if (scores[cell] > threshold) cells.push_back(cell);
  }
  std::ranges::sort(cells, [&](int64_t a, int64_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  int64_t pairs = 0;
  for (const int64_t cell : cells) {
    const int64_t row = cell / columns;
    const int64_t column = cell % columns;
    if (of_rows[row] >= 0 || of_columns[column] >= 0) continue;
    of_rows[row] = column;
    of_columns[column] = row;
    if (++pairs == max_pairs) break;
  }
}

class Pairing final : public Primitive {
 public:
  Pairing(double threshold, int64_t max_pairs) : threshold_(threshold), max_pairs_(max_pairs) {}

  std::string Describe() const override {
    return fmt::format("greedy_pairs {} {}", threshold_, max_pairs_);
  }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    const Dims& shape = inputs[0].shape;
    return {{DType::kInt64, {shape[0], shape[1]}}, {DType::kInt64, {shape[0], shape[2]}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const override {
    return {};
  }
  Kernel PortableKernel(const Signature& signature) const override {
    const AxisSplit split(signature.inputs[0].shape, 1);
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[split, threshold = static_cast<T>(threshold_),
               max_pairs = max_pairs_](const KernelArgs& args) {
        const int64_t cells = split.length * split.inner;
        ParallelFor(split.outer, GrainFor(cells), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            Pair(args.In<T>(0) + i * cells, threshold, max_pairs,
                 std::span(args.Out<int64_t>(0) + i * split.length, split.length),
                 std::span(args.Out<int64_t>(1) + i * split.inner, split.inner));
          }
        });
      }};
    });
  }

 private:
  double threshold_;
  int64_t max_pairs_;
};

}  // namespace

Value Survivors(Value corners, Value groups, Value is_candidate, OverlapLimit limit) {
  return corners.builder().Make<Suppression>({corners, groups, is_candidate}, limit);
}

std::vector<Value> GreedyPairs(Value scores, double threshold, int64_t max_pairs) {
  return scores.builder().ApplyAll(std::make_shared<const Pairing>(threshold, max_pairs),
                                   {&scores, 1});
}

}  // namespace sennit
