#include "prim/pooling.h"

namespace sennit {

std::string Pooling::Describe() const {
  constexpr std::array kModes = {"sum", "spread", "max", "to winners", "from winners"};
  return fmt::format("pool {} {}", kModes[static_cast<size_t>(mode_)], window_);
}

std::vector<Type> Pooling::Infer(std::span<const Type> inputs) const {
  const Type& x = inputs[0];
  Require(IsFloat(x.dtype), "pooling needs a floating-point type, not {}", x.dtype);
  const bool to_image = mode_ == Mode::kSpread || mode_ == Mode::kToWinners;
  return {{x.dtype,
           Window::Around(x.shape[0], to_image ? window_.input : window_.output, x.shape.back())}};
}

Value Pooling::Gradient(Builder& b, const GradientArgs& args, size_t input) const {
  if (mode_ == Mode::kSum || mode_ == Mode::kSpread) {
    return b.Make<Pooling>({args.cotangent}, mode_ == Mode::kSum ? Mode::kSpread : Mode::kSum,
                           window_);
  }
  if (mode_ != Mode::kMax && input == 0) return {};
  return b.Make<Pooling>({args.inputs[0], args.cotangent},
                         mode_ == Mode::kToWinners ? Mode::kFromWinners : Mode::kToWinners,
                         window_);
}

Value Pooling::Decompose(Builder& b, Values inputs) const {
  const Value zeros = ZerosIfEmpty(b, inputs);
  return zeros ? zeros : Widened(b, inputs);
}

}  // namespace sennit
