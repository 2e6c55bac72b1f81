#include "prim/indexing.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/thread_pool.h"

namespace sennit {
namespace {

class Counting final : public Primitive {
 public:
  explicit Counting(Dim count) : count_(std::move(count)) {}

  std::string Describe() const override { return fmt::format("iota {}", count_); }
  std::vector<Type> Infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kInt64, {count_}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const override {
    return {};
  }
  Kernel PortableKernel(const Signature& /*signature*/) const override {
    return {[count = count_.value()](const KernelArgs& args) {
      std::iota(args.Out<int64_t>(0), args.Out<int64_t>(0) + count, int64_t{0});
    }};
  }

 private:
  Dim count_;
};

// Pairs the elements of a gathered array with their places in the array that is indexed.
class IndexWalk {
 public:
  IndexWalk(const Shape& indexed, const Shape& indices) : split_(indexed, 1), indices_(indices) {}

  int64_t outer() const { return split_.outer; }
  int64_t rows() const { return indices_[1]; }
  int64_t inner() const { return split_.inner; }

  // Calls visit(offset in the indexed array, offset in the gathered one, elements) for each run.
  template <class Visit>
  void Row(const int64_t* indices, int64_t outer, int64_t row, Visit visit) const {
    const int64_t* line = indices + ((indices_[0] == 1 ? 0 : outer) * rows() + row) * indices_[2];
    const int64_t run = indices_[2] == 1 ? inner() : 1;
    for (int64_t i = 0; i < indices_[2]; ++i) {
      if (line[i] < 0 || line[i] >= split_.length) {
        FailIndex("index {} is out of range for an axis of size {}", line[i], split_.length);
      }
      visit((outer * split_.length + line[i]) * inner() + i, (outer * rows() + row) * inner() + i,
            run);
    }
  }

 private:
  AxisSplit split_;
  Shape indices_;
};

class Gathering final : public Primitive {
 public:
  std::string Describe() const override { return "gather"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{inputs[0].dtype, {inputs[0].shape[0], inputs[1].shape[1], inputs[0].shape[2]}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const override {
    return input == 0 ? ScatterAdd(args.cotangent, args.inputs[1], args.inputs[0].dim(1)) : Value();
  }
  double Cost(const Signature& signature) const override {
    return 4 * static_cast<double>(signature.outputs[0].size());
  }
  Kernel PortableKernel(const Signature& signature) const override {
    const IndexWalk walk(signature.inputs[0].shape, signature.inputs[1].shape);
    return {[walk, size = SizeOf(signature.outputs[0].dtype)](const KernelArgs& args) {
      const auto copy = [&](int64_t from, int64_t to, int64_t count) {
        std::memcpy(args.outputs[0] + to * size, args.inputs[0] + from * size, count * size);
      };
      ParallelFor(walk.outer() * walk.rows(), GrainFor(walk.inner()),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t i = begin; i < end; ++i)
                      walk.Row(args.In<int64_t>(1), i / walk.rows(), i % walk.rows(), copy);
                  });
    }};
  }
};

class Scattering final : public Primitive {
 public:
  explicit Scattering(Dim length) : length_(std::move(length)) {}

  std::string Describe() const override { return fmt::format("scatter_add {}", length_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{inputs[0].dtype, {inputs[0].shape[0], length_, inputs[0].shape[2]}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const override {
    return input == 0 ? Gather(args.cotangent, args.inputs[1]) : Value();
  }
  Value Decompose(Builder& b, Values inputs) const override { return Widened(b, inputs); }
  Kernel PortableKernel(const Signature& signature) const override {
    const IndexWalk walk(signature.outputs[0].shape, signature.inputs[1].shape);
    const int64_t plane = length_.value() * walk.inner();
    return WithComputeType(signature.outputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[=](const KernelArgs& args) {
        T* sums = args.Out<T>(0);
        const auto add = [&](int64_t to, int64_t from, int64_t count) {
          for (int64_t i = 0; i < count; ++i) sums[to + i] += args.In<T>(0)[from + i];
        };
        ParallelFor(walk.outer(), GrainFor(plane), [&](int64_t begin, int64_t end) {
          std::fill(sums + begin * plane, sums + end * plane, T{});
          for (int64_t outer = begin; outer < end; ++outer) {
            for (int64_t row = 0; row < walk.rows(); ++row)
              walk.Row(args.In<int64_t>(1), outer, row, add);
          }
        });
      }};
    });
  }

 private:
  Dim length_;
};

}  // namespace

Value Iota(Builder& b, const Dim& count) { return b.Make<Counting>({}, count); }

Value Gather(Value x, Value indices) { return x.builder().Make<Gathering>({x, indices}); }

Value ScatterAdd(Value updates, Value indices, const Dim& length) {
  return updates.builder().Make<Scattering>({updates, indices}, length);
}

}  // namespace sennit
