#include "prim/ctc.h"

#include <algorithm>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "prim/ctc_paths.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"

namespace sennit {
namespace {

template <class T>
std::vector<double> Arrivals(ctc::Paths<T> paths, bool is_reversed) {
  paths.is_reversed = is_reversed;
  std::vector<double> arrivals(CheckedSize((paths.steps + 1) * paths.width));
  for (int64_t t = 0; t <= paths.steps; ++t) {
    for (int64_t s = 0; s < paths.width; ++s)
      arrivals[t * paths.width + s] = paths.Arrival(arrivals.data(), t, s);
  }
  return arrivals;
}

// One sample's loss. Adds its slopes to `slopes`, which are laid out as its terms are.
template <class T>
double SampleLoss(const ctc::Paths<T>& paths, T* slopes) {
  const std::vector<double> ahead = Arrivals(paths, false);
  const double total = paths.Total(ahead.data());
  if (total == ctc::kImpossible) return 0;
  const std::vector<double> behind = Arrivals(paths, true);
  for (int64_t t = 0; t < paths.steps; ++t) {
    for (int64_t s = 0; s < paths.width; ++s)
      slopes[t * paths.pitch + paths.Label(s)] -=
          static_cast<T>(paths.Share(ahead.data(), behind.data(), t, s));
  }
  return -total;
}

}  // namespace

void Ctc::CheckSample(const AxisSplit& data, int64_t steps, int64_t length,
                      std::span<const int64_t> labels) {
  Require(steps >= 0 && steps <= data.outer, "a sample has {} of the data's {} steps", steps,
          data.outer);
  Require(length >= 0 && length <= std::ssize(labels), "a sample has {} of at most {} labels",
          length, labels.size());
  for (const int64_t label : labels.first(length)) {
    if (label < 0 || label >= data.inner)
      FailIndex("the label {} is out of range for {} classes", label, data.inner);
  }
}

std::string Ctc::Describe() const { return fmt::format("ctc {}", blank_); }

std::vector<Type> Ctc::Infer(std::span<const Type> inputs) const {
  return {{inputs[0].dtype, {inputs[0].shape[1]}}, inputs[0]};
}

Value Ctc::Gradient(Builder& b, const GradientArgs& args, size_t input) const {
  if (input != 0) return {};
  const Value first_order =
      args.cotangent ? args.outputs[1] * AlongAxis(args.cotangent, 1, 3) : Value();
  if (!args.cotangents[1]) return first_order;
  // The sum keeps the slopes among the values that the forward pass saves.
  const Value refusal =
      DeferredError(b, args.inputs[0].type(), "the CTC loss has no second derivative");
  return first_order ? first_order + refusal : refusal;
}

double Ctc::Cost(const Signature& signature) const { return 16 * Primitive::Cost(signature); }

Kernel Ctc::PortableKernel(const Signature& signature) const {
  const AxisSplit data(signature.inputs[0].shape, 1);
  const int64_t most_labels = signature.inputs[1].shape[1];
  return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
    return {[data, most_labels, blank = blank_](const KernelArgs& args) {
      const int64_t pitch = data.length * data.inner;
      std::fill_n(args.Out<T>(1), data.outer * pitch, T{});
      ParallelPieces(data.length, [&](int64_t n) {
        const int64_t steps = args.In<int64_t>(2)[n];
        const int64_t length = args.In<int64_t>(3)[n];
        const std::span labels(args.In<int64_t>(1) + n * most_labels, most_labels);
        CheckSample(data, steps, length, labels);
        const ctc::Paths<T> paths{
            args.In<T>(0) + n * data.inner, pitch, steps, labels.data(), 2 * length + 1, blank};
        args.Out<T>(0)[n] = static_cast<T>(SampleLoss(paths, args.Out<T>(1) + n * data.inner));
      });
    }};
  });
}

Value CtcLoss(Value log_probabilities, Value labels, Value steps, Value lengths, int64_t blank) {
  return labels.builder().Make<Ctc>({log_probabilities, labels, steps, lengths}, blank);
}

}  // namespace sennit
