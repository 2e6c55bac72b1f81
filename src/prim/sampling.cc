#include "prim/sampling.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_set>

#include "base/thread_pool.h"
#include "prim/map.h"
#include "prim/random.h"
#include "prim/special.h"

namespace sennit {
namespace {

Value Uniforms(Builder& b, const Dims& shape) {
  return Draw(b, RandomDraw::Distribution::kUniform, {DType::kFloat64, shape});
}

// As many numbers as a rejection method asks for, seeded by one uniform draw. This is SplitMix64,
// from Steele et al., "Fast splittable pseudorandom number generators" (2014). The distributions of
// <random> are avoided because their results differ between standard libraries.
class Stream {
 public:
  explicit Stream(double seed) : state_(std::bit_cast<uint64_t>(seed)) { state_ = Bits(); }

  uint64_t Bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  // Strictly between 0 and 1.
  double Uniform() { return (static_cast<double>(Bits() >> 12) + 0.5) * 0x1p-52; }

  double Normal() {
    const double radius = std::sqrt(-2 * std::log(Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

  // Lemire, "Fast random integer generation in an interval" (2019).
  uint64_t Below(uint64_t bound) {
    for (;;) {
      const auto product = __uint128_t{Bits()} * bound;
      const auto low = static_cast<uint64_t>(product);
      if (low >= bound || low >= -bound % bound) return static_cast<uint64_t>(product >> 64);
    }
  }

 private:
  uint64_t state_;
};

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
double GammaVariate(Stream& stream, double concentration) {
  const double shrink = concentration < 1 ? std::pow(stream.Uniform(), 1 / concentration) : 1;
  const double d = (concentration < 1 ? concentration + 1 : concentration) - 1.0 / 3;
  const double c = 1 / (3 * std::sqrt(d));
  for (;;) {
    const double x = stream.Normal();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = stream.Uniform();
    if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v)))
      return d * v * shrink;
  }
}

double PoissonVariate(Stream& stream, double rate) {
  if (rate < 10) {  // Counts the arrivals within one unit of time.
    const double limit = std::exp(-rate);
    int count = 0;
    for (double product = stream.Uniform(); product > limit; ++count) product *= stream.Uniform();
    return count;
  }
  // Beyond this, rounding spoils the test below by more than the normal limit is off.
  if (rate > 1e10) return std::round(rate + std::sqrt(rate) * stream.Normal());
  // Hoermann, "The transformed rejection method for generating Poisson random variables" (1993).
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  for (;;) {
    const double u = stream.Uniform() - 0.5;
    const double v = stream.Uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (std::log(height) <= k * std::log(rate) - rate - special::LogGamma(k + 1)) return k;
  }
}

constexpr int64_t kCostOfADraw = 64;

// Its first input is the uniform draws.
class Sampling : public Primitive {
 public:
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{DType::kInt64, inputs[0].shape}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const final {
    return {};
  }
  double Cost(const Signature& signature) const final {
    return kCostOfADraw * Primitive::Cost(signature);
  }
};

class Variates final : public Sampling {
 public:
  using Method = double (*)(Stream&, double);

  Variates(std::string_view parameter, Method method) : parameter_(parameter), method_(method) {}

  std::string Describe() const override { return fmt::format("draw by {}", parameter_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel PortableKernel(const Signature& signature) const override {
    return {[size = signature.outputs[0].size(), name = parameter_,
             method = method_](const KernelArgs& args) {
      ParallelFor(size, GrainFor(kCostOfADraw), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const double parameter = args.In<double>(1)[i];
          if (parameter < 0) Fail("{} must not be negative, but is {}", name, parameter);
          Stream stream(args.In<double>(0)[i]);
          args.Out<double>(0)[i] =
              parameter > 0 && std::isfinite(parameter) ? method(stream, parameter) : parameter;
        }
      });
    }};
  }

 private:
  std::string_view parameter_;
  Method method_;
};

class Integers final : public Sampling {
 public:
  Integers(int64_t low, int64_t high) : low_(low), high_(high) {}

  std::string Describe() const override { return fmt::format("draw from {} to {}", low_, high_); }
  Kernel PortableKernel(const Signature& signature) const override {
    const auto low = static_cast<uint64_t>(low_);
    const uint64_t span = static_cast<uint64_t>(high_) - low;
    return {[size = signature.outputs[0].size(), low, span](const KernelArgs& args) {
      ParallelFor(size, GrainFor(16), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          args.Out<uint64_t>(0)[i] = low + Stream(args.In<double>(0)[i]).Below(span);
      });
    }};
  }

 private:
  int64_t low_;
  int64_t high_;
};

class Permutation final : public Sampling {
 public:
  std::string Describe() const override { return "draw permutation"; }
  // Fisher and Yates's shuffle. Only the draws are threaded: each swap depends on those before it.
  Kernel PortableKernel(const Signature& signature) const override {
    return {[size = signature.outputs[0].size()](const KernelArgs& args) {
      auto* order = args.Out<int64_t>(0);
      for (int64_t i = 0; i < size; ++i) {
        const auto other = static_cast<int64_t>(args.In<double>(0)[i] * static_cast<double>(i + 1));
        order[i] = i;
        std::swap(order[i], order[std::min(other, i)]);
      }
    }};
  }
};

constexpr int64_t kGroupOfClasses = 64;

// Gives the sum up to the end of each group of classes.
template <class T>
void Accumulate(const T* weights, int64_t count, double* sums) {
  constexpr int64_t kLanes = 8;
  double total = 0;
  int faults = 0;
  for (int64_t i = 0; i < count; ++i) faults |= weights[i] >= 0 ? 0 : 1;
  if (faults != 0) {
    Fail("a probability must be at least 0, but is {}",
         *std::find_if_not(weights, weights + count, [](T weight) { return weight >= 0; }));
  }
  for (int64_t first = 0; first < count; first += kGroupOfClasses) {
    const int64_t end = std::min(count, first + kGroupOfClasses);
    std::array<double, kLanes> lanes{};
    int64_t i = first;
    for (; i + kLanes <= end; i += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] += weights[i + lane];
    }
    for (; i < end; ++i) total += weights[i];
    *sums++ = total += std::accumulate(lanes.begin(), lanes.end(), 0.0);
  }
  Require(total > 0 && std::isfinite(total),
          "the probabilities must have a positive, finite sum, not {}", total);
}

// The class at a fraction of the total. Whatever the rounding, it is not an impossible one.
template <class T>
int64_t ClassAt(double fraction, std::span<const T> weights, std::span<const double> sums) {
  const double point = std::min(fraction * sums.back(), std::nextafter(sums.back(), 0.0));
  const int64_t group = std::ranges::upper_bound(sums, point) - sums.begin();
  double sum = group == 0 ? 0 : sums[group - 1];
  const int64_t end = std::min<int64_t>(std::ssize(weights), (group + 1) * kGroupOfClasses);
  int64_t chosen = 0;
  for (int64_t i = group * kGroupOfClasses; i < end && sum <= point; ++i) {
    if (weights[i] > 0) chosen = i;
    sum += weights[i];
  }
  return chosen;
}

class Categories final : public Sampling {
 public:
  std::string Describe() const override { return "draw categories"; }
  Kernel PortableKernel(const Signature& signature) const override {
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
            args.Out<int64_t>(0)[i] = ClassAt(
                args.In<double>(0)[i], std::span(args.In<T>(1) + i / count * classes, classes),
                std::span(sums + i / count * groups, groups));
          }
        });
      };
      return {run, rows * groups * sizeof(double)};
    });
  }
};

class DistinctZipfian final : public Sampling {
 public:
  DistinctZipfian(int64_t range, int64_t count) : range_(range), count_(count) {}

  std::string Describe() const override { return fmt::format("draw {} below {}", count_, range_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{DType::kInt64, {inputs[0].shape[0], count_}}, {DType::kInt64, inputs[0].shape}};
  }
  Kernel PortableKernel(const Signature& signature) const override {
    return {[rows = signature.inputs[0].size(), range = range_,
             count = count_](const KernelArgs& args) {
      const double log_range = std::log1p(static_cast<double>(range));
      ParallelPieces(rows, [&](int64_t row) {
        Stream stream(args.In<double>(0)[row]);
        std::unordered_set<int64_t> seen(count);
        int64_t trials = 0;
        for (int64_t found = 0; found < count; ++trials) {
          const int64_t value =
              std::min(Convert<int64_t>(std::expm1(stream.Uniform() * log_range)), range - 1);
          if (seen.insert(value).second) args.Out<int64_t>(0)[row * count + found++] = value;
        }
        args.Out<int64_t>(1)[row] = trials;
      });
    }};
  }

 private:
  int64_t range_;
  int64_t count_;
};

Value DrawBy(Value parameter, const Dims& shape, std::string_view name, Variates::Method method) {
  Builder& b = parameter.builder();
  return b.Make<Variates>({Uniforms(b, shape), Broadcast(parameter, shape)}, name, method);
}

}  // namespace

Value DrawGamma(Value concentration, const Dims& shape) {
  return DrawBy(concentration, shape, "the shape of a gamma distribution", GammaVariate);
}

Value DrawPoisson(Value rate, const Dims& shape) {
  return DrawBy(rate, shape, "the rate of a Poisson distribution", PoissonVariate);
}

Value DrawIntegers(Builder& b, int64_t low, int64_t high, const Dims& shape) {
  return b.Make<Integers>({Uniforms(b, shape)}, low, high);
}

Value DrawPermutation(Builder& b, const Dim& count) {
  return b.Make<Permutation>({Uniforms(b, {count})});
}

Value DrawCategories(Value weights, const Dim& count) {
  Builder& b = weights.builder();
  return b.Make<Categories>(
      {Uniforms(b, {weights.dim(0), count}),
       IsFloat(weights.dtype()) ? Widen(weights) : Cast(weights, DType::kFloat64)});
}

std::vector<Value> DrawDistinctZipfian(Builder& b, int64_t range, const Dim& rows, int64_t count) {
  const Value seeds = Uniforms(b, {rows});
  return b.ApplyAll(std::make_shared<DistinctZipfian>(range, count), Values(&seeds, 1));
}

}  // namespace sennit
