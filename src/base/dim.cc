#include "base/dim.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"

namespace sennit {

// Maps each product of unknowns to its coefficient. An unknown is identified by its text.
struct Dim::Terms : std::map<std::multiset<std::string>, int64_t> {
  // About that of its text.
  size_t Length() const {
    size_t length = 0;
    for (const auto& [unknowns, factor] : *this) {
      length += 1;
      for (const std::string& name : unknowns) length += name.size();
    }
    return length;
  }
};

namespace {

// Each product or quotient can double an expression, but numbers for its names would make it short.
void RequireShort(size_t length) {
  if (length <= kMaxSizeExpression) return;
  throw NeedsConcreteSize(
      fmt::format("an expression in unknown sizes is longer than the limit of {} characters",
                  kMaxSizeExpression));
}

}  // namespace

Dim::Dim(Terms terms) {
  std::erase_if(terms, [](const auto& term) { return term.second == 0; });
  if (terms.size() == 1 && terms.begin()->first.empty()) {
    constant_ = terms.begin()->second;
  } else if (!terms.empty()) {
    RequireShort(terms.Length());
    terms_ = std::make_shared<const Terms>(std::move(terms));
  }
}

Dim Dim::Named(const std::string& name) {
  Terms terms;
  terms[{name}] = 1;
  return Dim(std::move(terms));
}

Dim::Terms Dim::Expand() const {
  if (terms_) return *terms_;
  Terms terms;
  terms[{}] = constant_;
  return terms;
}

int64_t Dim::value() const {
  if (terms_) throw NeedsConcreteSize(fmt::format("the size {} must be a number here", *this));
  return constant_;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return CheckedAdd(a.constant_, b.constant_);
  Dim::Terms sum = a.Expand();
  for (const auto& [unknowns, factor] : b.Expand()) {
    sum[unknowns] = CheckedAdd(sum[unknowns], factor);
  }
  return Dim(std::move(sum));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return CheckedMul(a.constant_, b.constant_);
  const Dim::Terms first = a.Expand(), second = b.Expand();
  RequireShort(first.size() * second.size());
  Dim::Terms product;
  for (const auto& [left, left_factor] : first) {
    for (const auto& [right, right_factor] : second) {
      auto unknowns = left;
      unknowns.insert(right.begin(), right.end());
      product[unknowns] = CheckedAdd(product[unknowns], CheckedMul(left_factor, right_factor));
    }
  }
  return Dim(std::move(product));
}

Dim operator/(const Dim& a, const Dim& b) {
  Require(!b.Is(0), "cannot divide the size {} by 0", a);
  if (b.IsBelow(0)) return (a * -1) / (b * -1);
  if (a.is_constant() && b.is_constant()) {
    return a.constant_ / b.constant_ - (a.constant_ % b.constant_ < 0 ? 1 : 0);
  }
  const auto opaque = [&] { return Dim::Named(fmt::format("floor(({})/({}))", a, b)); };
  const Dim::Terms divisor = b.Expand();
  const auto& [by_unknowns, by_factor] = *divisor.begin();
  if (divisor.size() != 1 || by_factor < 0) return opaque();
  Dim::Terms quotient;
  for (const auto& [unknowns, factor] : a.Expand()) {
    if (factor % by_factor != 0 || !std::ranges::includes(unknowns, by_unknowns)) return opaque();
    std::multiset<std::string> rest;
    std::ranges::set_difference(unknowns, by_unknowns, std::inserter(rest, rest.end()));
    quotient[rest] = factor / by_factor;
  }
  return Dim(std::move(quotient));
}

Dim Min(const Dim& a, const Dim& b) {
  const Dim excess = a - b;
  if (excess.is_constant()) return excess.IsBelow(0) ? a : b;
  return Dim::Named(fmt::format("min({}, {})", a, b));
}

Dim Max(const Dim& a, const Dim& b) {
  const Dim excess = a - b;
  if (excess.is_constant()) return excess.IsBelow(0) ? b : a;
  return Dim::Named(fmt::format("max({}, {})", a, b));
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.terms_ && b.terms_) return *a.terms_ == *b.terms_;
  return a.terms_ == b.terms_ && a.constant_ == b.constant_;
}

std::string format_as(const Dim& dim) {
  if (dim.is_constant()) return std::to_string(dim.constant_);
  std::string text;
  for (const auto& [unknowns, factor] : *dim.terms_) {
    if (!text.empty()) text += " + ";
    if (factor != 1 || unknowns.empty())
      text += fmt::format("{}{}", factor, unknowns.empty() ? "" : "*");
    text += fmt::format("{}", fmt::join(unknowns, "*"));
  }
  return text;
}

bool MayEqual(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return MayEqual(x, y); });
}

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = product * dim;
  return product;
}

Dims ToDims(const Shape& shape) { return {shape.begin(), shape.end()}; }

Shape ToShape(const Dims& dims) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.value());
  return shape;
}

Dims BroadcastShapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    const Dim& other = shorter[i];
    Dim& size = result[result.size() - shorter.size() + i];
    if (other.Is(1) || other == size) continue;
    Require(size.Is(1) || MayEqual(size, other), "shapes {} and {} cannot be broadcast together", a,
            b);
    if (size.Is(1) || other.is_constant()) {
      size = other;
    } else if (!size.is_constant()) {
      size = Max(size, other);
    }
  }
  return result;
}

}  // namespace sennit
