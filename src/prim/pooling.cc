#include "prim/pooling.h"

#include <algorithm>

namespace sennit {

std::string Pooling::Describe() const {
  constexpr std::array kModes = {"sum", "spread", "max", "to winners", "from winners"};
  return fmt::format("pool {} {} over {}{}", kModes[static_cast<size_t>(mode_)], window_, divisor_,
                     channels_first_ ? " channels first" : "");
}

std::vector<Type> Pooling::Infer(std::span<const Type> inputs) const {
  const Type& x = inputs[0];
  Require(IsFloat(x.dtype), "pooling needs a floating-point type, not {}", x.dtype);
  Dims shape = x.shape;
  std::ranges::copy(AddsToImage() ? window_.input : window_.output,
                    shape.begin() + (channels_first_ ? 2 : 1));
  return {{x.dtype, shape}};
}

Value Pooling::Gradient(Builder& b, const GradientArgs& args, size_t input) const {
  const auto apply = [&](Mode mode, std::initializer_list<Value> inputs) {
    return b.Make<Pooling>(inputs, mode, window_, divisor_, channels_first_);
  };
  if (mode_ == Mode::kSum || mode_ == Mode::kSpread)
    return apply(mode_ == Mode::kSum ? Mode::kSpread : Mode::kSum, {args.cotangent});
  if (mode_ != Mode::kMax && input == 0) return {};
  return apply(mode_ == Mode::kToWinners ? Mode::kFromWinners : Mode::kToWinners,
               {args.inputs[0], args.cotangent});
}

std::shared_ptr<const Primitive> Pooling::Permuted(const Axes& order) const {
  if (channels_first_ || order != Inverse(ChannelsToLast(order.size()))) return nullptr;
  return std::make_shared<Pooling>(mode_, window_, divisor_, true);
}

Value Pooling::Decompose(Builder& b, Values inputs) const {
  const Value zeros = ZerosIfEmpty(b, inputs);
  return zeros ? zeros : Widened(b, inputs);
}

}  // namespace sennit
