#include "prim/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/thread_pool.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"

namespace sennit {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double LogAdd(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == kImpossible ? a : a + std::log1p(std::exp(b - a));
}

// The states of a path: the labels, with a blank before, between and after them.
std::vector<int64_t> StatesOf(std::span<const int64_t> labels, int64_t blank, int64_t classes) {
  std::vector<int64_t> states{blank};
  for (const int64_t label : labels) {
    if (label < 0 || label >= classes)
      FailIndex("the label {} is out of range for {} classes", label, classes);
    states.insert(states.end(), {label, blank});
  }
  return states;
}

// By step and state: the log-probability of arriving there, without that step's own term.
// `term(step, label)` is a log-probability. One further step holds the total in its last state.
template <class Term>
std::vector<double> Arrivals(const std::vector<int64_t>& states, int64_t steps, Term term) {
  const int64_t width = std::ssize(states);
  std::vector<double> arrivals((steps + 1) * width, kImpossible);
  std::fill_n(arrivals.begin(), std::min<int64_t>(width, 2), 0);
  for (int64_t t = 0; t < steps; ++t) {
    double* next = &arrivals[(t + 1) * width];
    for (int64_t s = 0; s < width; ++s) {
      const double here = arrivals[t * width + s] + term(t, states[s]);
      // The blank between two labels may be skipped if they differ.
      const int64_t last = s + 2 < width && states[s + 2] != states[s] ? s + 2 : s + 1;
      for (int64_t to = s; to <= last && to < width; ++to) next[to] = LogAdd(next[to], here);
    }
  }
  return arrivals;
}

// One sample's loss. Adds its slopes to `slopes`. In both arrays a step is `pitch` elements long.
template <class T>
double SampleLoss(const T* terms, T* slopes, int64_t pitch, int64_t steps,
                  const std::vector<int64_t>& states) {
  const int64_t width = std::ssize(states);
  const std::vector<double> ahead =
      Arrivals(states, steps, [&](int64_t t, int64_t label) { return terms[t * pitch + label]; });
  const double total = ahead.back();
  if (total == kImpossible) return 0;
  const std::vector<double> behind =
      Arrivals({states.rbegin(), states.rend()}, steps,
               [&](int64_t t, int64_t label) { return terms[(steps - 1 - t) * pitch + label]; });
  for (int64_t t = 0; t < steps; ++t) {
    for (int64_t s = 0; s < width; ++s) {
      const int64_t at = t * pitch + states[s];
      const double through = ahead[t * width + s] + terms[at] + behind[(steps - t) * width - 1 - s];
      slopes[at] -= static_cast<T>(std::exp(through - total));
    }
  }
  return -total;
}

// Outputs the losses, and their slopes with respect to the log-probabilities.
class Ctc final : public Primitive {
 public:
  explicit Ctc(int64_t blank) : blank_(blank) {}

  std::string Describe() const override { return fmt::format("ctc {}", blank_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{inputs[0].dtype, {inputs[0].shape[1]}}, inputs[0]};
  }
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override {
    if (input != 0) return {};
    const Value first_order =
        args.cotangent ? args.outputs[1] * AlongAxis(args.cotangent, 1, 3) : Value();
    if (!args.cotangents[1]) return first_order;
    // The sum keeps the slopes among the values that the forward pass saves.
    const Value refusal =
        DeferredError(b, args.inputs[0].type(), "the CTC loss has no second derivative");
    return first_order ? first_order + refusal : refusal;
  }
  double Cost(const Signature& signature) const override { return 16 * Primitive::Cost(signature); }
  Kernel PortableKernel(const Signature& signature) const override {
    const AxisSplit data(signature.inputs[0].shape, 1);
    const int64_t most_labels = signature.inputs[1].shape[1];
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[data, most_labels, blank = blank_](const KernelArgs& args) {
        const int64_t pitch = data.length * data.inner;
        std::fill_n(args.Out<T>(1), data.outer * pitch, T{});
        ParallelPieces(data.length, [&](int64_t n) {
          const int64_t steps = args.In<int64_t>(2)[n];
          const int64_t length = args.In<int64_t>(3)[n];
          Require(steps >= 0 && steps <= data.outer, "a sample has {} of the data's {} steps",
                  steps, data.outer);
          Require(length >= 0 && length <= most_labels, "a sample has {} of at most {} labels",
                  length, most_labels);
          const std::span labels(args.In<int64_t>(1) + n * most_labels,
                                 static_cast<size_t>(length));
          args.Out<T>(0)[n] = static_cast<T>(
              SampleLoss(args.In<T>(0) + n * data.inner, args.Out<T>(1) + n * data.inner, pitch,
                         steps, StatesOf(labels, blank, data.inner)));
        });
      }};
    });
  }

 private:
  int64_t blank_;
};

}  // namespace

Value CtcLoss(Value log_probabilities, Value labels, Value steps, Value lengths, int64_t blank) {
  return labels.builder().Make<Ctc>({log_probabilities, labels, steps, lengths}, blank);
}

}  // namespace sennit
