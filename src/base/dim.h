// Sizes as lowerings see them: a number, or an expression over named sizes such as "batch".
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "base/shape.h"

namespace sennit {

// Thrown when a lowering cannot go on without the value of a symbolic size.
class NeedsConcreteSize : public Error {
 public:
  using Error::Error;
};

// A polynomial with integer coefficients, kept in a normal form so that equal expressions
// compare equal. Its unknowns are names, and quotients, minima and maxima that do not simplify.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}
  static Dim Named(const std::string& name);

  bool is_constant() const { return terms_ == nullptr; }
  int64_t value() const;  // Throws NeedsConcreteSize.
  // Both are false for a symbolic size, of which nothing is known.
  bool Is(int64_t value) const { return is_constant() && constant_ == value; }
  bool IsBelow(int64_t value) const { return is_constant() && constant_ < value; }

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim operator/(const Dim& a, const Dim& b);  // Rounds down.
  friend Dim Min(const Dim& a, const Dim& b);
  friend Dim Max(const Dim& a, const Dim& b);
  // True if the two are equal whatever the names stand for.
  friend bool operator==(const Dim& a, const Dim& b);
  friend std::string format_as(const Dim& dim);

 private:
  struct Terms;
  explicit Dim(Terms terms);
  Terms Expand() const;

  int64_t constant_ = 0;
  std::shared_ptr<const Terms> terms_;
};

using Dims = SmallVector<Dim, 5>;

// False only if the two can never be equal: the test for checks on sizes.
inline bool MayEqual(const Dim& a, const Dim& b) {
  return !a.is_constant() || !b.is_constant() || a == b;
}
bool MayEqual(const Dims& a, const Dims& b);

Dim Product(std::span<const Dim> dims);
Dims ToDims(const Shape& shape);
Shape ToShape(const Dims& dims);  // Throws NeedsConcreteSize.

// NumPy's broadcasting rule.
Dims BroadcastShapes(const Dims& a, const Dims& b);

}  // namespace sennit
