#include "prim/sampling.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "prim/map.h"
#include "prim/random.h"

namespace sennit {
namespace {

Value Uniforms(Builder& b, const Dims& shape) {
  return Draw(b, RandomDraw::Distribution::kUniform, {DType::kFloat64, shape});
}

std::string_view ParameterName(VariateKind kind) {
  return kind == VariateKind::kGamma ? "the shape of a gamma distribution"
                                     : "the rate of a Poisson distribution";
}

constexpr int64_t kCostOfADraw = 64;

// Gives the sum up to the end of each group of classes.
template <class T>
void Accumulate(const T* weights, int64_t count, double* sums) {
  double total = 0;
  int faults = 0;
  for (int64_t i = 0; i < count; ++i) faults |= weights[i] >= 0 ? 0 : 1;
  if (faults != 0)
    CategoryDraw::CheckWeight(
        *std::find_if_not(weights, weights + count, [](T weight) { return weight >= 0; }));
  for (int64_t group = 0; group * kGroupOfClasses < count; ++group)
    sums[group] = total += GroupSum(weights, count, group);
  CategoryDraw::CheckTotal(total);
}

Value DrawBy(Value parameter, const Dims& shape, VariateKind kind) {
  Builder& b = parameter.builder();
  return b.Make<Variates>({Uniforms(b, shape), Broadcast(parameter, shape)}, kind);
}

}  // namespace

std::vector<Type> Sampling::Infer(std::span<const Type> inputs) const {
  return {{DType::kInt64, inputs[0].shape}};
}

double Sampling::Cost(const Signature& signature) const {
  return kCostOfADraw * Primitive::Cost(signature);
}

void Variates::CheckParameter(VariateKind kind, double parameter) {
  if (parameter < 0) Fail("{} must not be negative, but is {}", ParameterName(kind), parameter);
}

std::string Variates::Describe() const { return fmt::format("draw by {}", ParameterName(kind_)); }

Kernel Variates::PortableKernel(const Signature& signature) const {
  return {[size = signature.outputs[0].size(), kind = kind_](const KernelArgs& args) {
    ParallelFor(size, GrainFor(kCostOfADraw), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const double parameter = args.In<double>(1)[i];
        CheckParameter(kind, parameter);
        args.Out<double>(0)[i] = VariateOf(kind, args.In<double>(0)[i], parameter);
      }
    });
  }};
}

std::string IntegerDraw::Describe() const { return fmt::format("draw from {} to {}", low_, high_); }

Kernel IntegerDraw::PortableKernel(const Signature& signature) const {
  const auto low = static_cast<uint64_t>(low_);
  const uint64_t span = static_cast<uint64_t>(high_) - low;
  return {[size = signature.outputs[0].size(), low, span](const KernelArgs& args) {
    ParallelFor(size, GrainFor(16), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        args.Out<uint64_t>(0)[i] = low + RandomStream(args.In<double>(0)[i]).Below(span);
    });
  }};
}

std::string PermutationDraw::Describe() const { return "draw permutation"; }

// Fisher and Yates's shuffle. Only the draws are threaded: each swap depends on those before it.
Kernel PermutationDraw::PortableKernel(const Signature& signature) const {
  return {[size = signature.outputs[0].size()](const KernelArgs& args) {
    auto* order = args.Out<int64_t>(0);
    for (int64_t i = 0; i < size; ++i) {
      order[i] = i;
      std::swap(order[i], order[SwapPartner(args.In<double>(0)[i], i)]);
    }
  }};
}

void CategoryDraw::CheckWeight(double weight) {
  Require(weight >= 0, "a probability must be at least 0, but is {:g}", weight);
}

void CategoryDraw::CheckTotal(double total) {
  Require(total > 0 && std::isfinite(total),
          "the probabilities must have a positive, finite sum, not {}", total);
}

std::string CategoryDraw::Describe() const { return "draw categories"; }

Kernel CategoryDraw::PortableKernel(const Signature& signature) const {
  const int64_t rows = signature.inputs[1].shape[0];
  const int64_t classes = signature.inputs[1].shape[1];
  const int64_t groups = CeilDiv(classes, kGroupOfClasses);
  const int64_t count = signature.outputs[0].shape[1];
  return WithFloatType(signature.inputs[1].dtype, [&]<class T>(T /*zero*/) -> Kernel {
    const auto run = [=](const KernelArgs& args) {
      auto* sums = reinterpret_cast<double*>(args.scratch);
      ParallelFor(rows, GrainFor(classes), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row)
          Accumulate(args.In<T>(1) + row * classes, classes, sums + row * groups);
      });
      ParallelFor(rows * count, GrainFor(kGroupOfClasses), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          args.Out<int64_t>(0)[i] =
              ClassAt(args.In<double>(0)[i], args.In<T>(1) + i / count * classes, classes,
                      sums + i / count * groups);
        }
      });
    };
    return {run, CheckedSize(rows * groups * sizeof(double))};
  });
}

std::string DistinctZipfian::Describe() const {
  return fmt::format("draw {} below {}", count_, range_);
}

std::vector<Type> DistinctZipfian::Infer(std::span<const Type> inputs) const {
  return {{DType::kInt64, {inputs[0].shape[0], count_}}, {DType::kInt64, inputs[0].shape}};
}

Kernel DistinctZipfian::PortableKernel(const Signature& signature) const {
  return {
      [rows = signature.inputs[0].size(), range = range_, count = count_](const KernelArgs& args) {
        const double log_range = std::log1p(static_cast<double>(range));
        ParallelPieces(rows, [&](int64_t row) {
          RandomStream stream(args.In<double>(0)[row]);
          std::unordered_set<int64_t> seen(count);
          int64_t trials = 0;
          for (int64_t found = 0; found < count; ++trials) {
            const int64_t value = ZipfianTrial(stream, range, log_range);
            if (seen.insert(value).second) args.Out<int64_t>(0)[row * count + found++] = value;
          }
          args.Out<int64_t>(1)[row] = trials;
        });
      }};
}

Value DrawGamma(Value concentration, const Dims& shape) {
  return DrawBy(concentration, shape, VariateKind::kGamma);
}

Value DrawPoisson(Value rate, const Dims& shape) {
  return DrawBy(rate, shape, VariateKind::kPoisson);
}

Value DrawIntegers(Builder& b, int64_t low, int64_t high, const Dims& shape) {
  return b.Make<IntegerDraw>({Uniforms(b, shape)}, low, high);
}

Value DrawPermutation(Builder& b, const Dim& count) {
  return b.Make<PermutationDraw>({Uniforms(b, {count})});
}

Value DrawCategories(Value weights, const Dim& count) {
  Builder& b = weights.builder();
  return b.Make<CategoryDraw>(
      {Uniforms(b, {weights.dim(0), count}),
       IsFloat(weights.dtype()) ? Widen(weights) : Cast(weights, DType::kFloat64)});
}

std::vector<Value> DrawDistinctZipfian(Builder& b, int64_t range, const Dim& rows, int64_t count) {
  const Value seeds = Uniforms(b, {rows});
  return b.ApplyAll(std::make_shared<DistinctZipfian>(range, count), Values(&seeds, 1));
}

}  // namespace sennit
