#include "prim/fourier.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "base/thread_pool.h"

namespace sennit {
namespace {

using Complex = std::complex<double>;

// std::complex's product calls a library function to rescue infinities.
Complex Times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-i pi numerator / denominator)
Complex Turn(size_t numerator, size_t denominator) {
  return std::polar(
      1.0, -std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

// The forward transform of one length. Unless that is a power of two, it is written as a cyclic
// convolution with a chirp, whose length is one (Bluestein, 1970).
class Transform {
 public:
  explicit Transform(size_t length)
      : length_(length),
        padded_(std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1)) {
    for (size_t i = 0; i < padded_ / 2; ++i) roots_.push_back(Turn(2 * i, padded_));
    if (padded_ == length_) return;
    filter_.resize(padded_);
    for (size_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
      chirp_.push_back(Turn(square, length));
      filter_[i] = filter_[(padded_ - i) % padded_] =
          std::conj(chirp_[i]) / static_cast<double>(padded_);
    }
    std::vector<Complex> spare(padded_);
    ByHalves(filter_, spare);
  }

  size_t padded() const { return padded_; }

  // Works on the start of `x`. Both vectors have the padded length.
  void Apply(std::vector<Complex>& x, std::vector<Complex>& spare) const {
    if (chirp_.empty()) {
      ByHalves(x, spare);
      return;
    }
    for (size_t i = 0; i < padded_; ++i) x[i] = i < length_ ? Times(x[i], chirp_[i]) : 0;
    ByHalves(x, spare);
    for (size_t i = 0; i < padded_; ++i) x[i] = std::conj(Times(x[i], filter_[i]));
    ByHalves(x, spare);
    for (size_t i = 0; i < length_; ++i) x[i] = Times(std::conj(x[i]), chirp_[i]);
  }

 private:
  // Stockham's order of passes, which needs no reversal of bits.
  void ByHalves(std::vector<Complex>& x, std::vector<Complex>& spare) const {
    const size_t half = padded_ / 2;
    for (size_t run = 1; run < padded_; run *= 2) {
      for (size_t start = 0; start < half; start += run) {
        const Complex root = roots_[start];
        for (size_t i = start; i < start + run; ++i) {
          spare[start + i] = x[i] + x[i + half];
          spare[start + i + run] = Times(x[i] - x[i + half], root);
        }
      }
      x.swap(spare);
    }
  }

  size_t length_, padded_;
  std::vector<Complex> roots_, chirp_, filter_;
};

class FourierTransform final : public Primitive {
 public:
  explicit FourierTransform(bool is_inverse) : is_inverse_(is_inverse) {}

  std::string Describe() const override { return fmt::format("fourier {}", is_inverse_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    return Fourier(args.cotangent, !is_inverse_);
  }
  Kernel PortableKernel(const Signature& signature) const override {
    const int64_t rows = signature.inputs[0].shape[0];
    const int64_t length = signature.inputs[0].shape[1];
    const auto transform = std::make_shared<const Transform>(length);
    const double sign = is_inverse_ ? -1 : 1;  // The inverse conjugates before and after.
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[=](const KernelArgs& args) {
        ParallelFor(rows, GrainFor(16 * length), [&](int64_t begin, int64_t end) {
          std::vector<Complex> x(transform->padded());
          std::vector<Complex> spare(x.size());
          for (int64_t row = begin; row < end; ++row) {
            const T* in = args.In<T>(0) + 2 * row * length;
            for (int64_t i = 0; i < length; ++i) x[i] = {in[2 * i], sign * in[2 * i + 1]};
            transform->Apply(x, spare);
            T* out = args.Out<T>(0) + 2 * row * length;
            for (int64_t i = 0; i < length; ++i) {
              out[2 * i] = static_cast<T>(x[i].real());
              out[2 * i + 1] = static_cast<T>(sign * x[i].imag());
            }
          }
        });
      }};
    });
  }

 private:
  bool is_inverse_;
};

}  // namespace

Value Fourier(Value x, bool is_inverse) {
  return x.builder().Make<FourierTransform>({x}, is_inverse);
}

}  // namespace sennit
