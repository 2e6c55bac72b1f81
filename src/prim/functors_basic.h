// Arithmetic and the commonest functions that Map applies, each with its derivative.
//
// A functor's operands and result all have one of the four compute types; a test gives 0 or 1.
// `Gradient` gets the operands `a`, `b` and `c`, the result `y`, its cotangent `dy`, and `input`,
// the number of the operand in question. A functor without it has a derivative of zero.
#pragma once

#include <cmath>
#include <type_traits>

namespace sennit::fn {

struct Unary {
  static constexpr int kArity = 1;
};
struct Binary {
  static constexpr int kArity = 2;
};
// Integers are converted to float64 for these, and the result is truncated.
struct FloatOnly {};

struct Negative : Unary {
  static constexpr auto kName = "negative";
  template <class T>
  T operator()(T a) const {
    return -a;
  }
  static auto Gradient(const auto& g) { return -g.dy; }
};

struct Sign : Unary {
  static constexpr auto kName = "sign";
  template <class T>
  T operator()(T a) const {
    return a > 0 ? T(1) : (a < 0 ? T(-1) : T(0));
  }
};

struct Abs : Unary {
  static constexpr auto kName = "abs";
  template <class T>
  T operator()(T a) const {
    if constexpr (std::is_unsigned_v<T>)
      return a;
    else
      return std::abs(a);
  }
  static auto Gradient(const auto& g) { return g.dy * Call<Sign>(g.a); }
};

struct Floor : Unary {
  static constexpr auto kName = "floor";
  template <class T>
  T operator()(T a) const {
    if constexpr (std::is_integral_v<T>)
      return a;
    else
      return std::floor(a);
  }
};

struct Sqrt : Unary, FloatOnly {
  static constexpr auto kName = "sqrt";
  template <class T>
  T operator()(T a) const {
    return std::sqrt(a);
  }
  static auto Gradient(const auto& g) { return g.dy * 0.5 / g.y; }
};

struct Exp : Unary, FloatOnly {
  static constexpr auto kName = "exp";
  template <class T>
  T operator()(T a) const {
    return std::exp(a);
  }
  static auto Gradient(const auto& g) { return g.dy * g.y; }
};

struct Log : Unary, FloatOnly {
  static constexpr auto kName = "log";
  template <class T>
  T operator()(T a) const {
    return std::log(a);
  }
  static auto Gradient(const auto& g) { return g.dy / g.a; }
};

struct Tanh : Unary, FloatOnly {
  static constexpr auto kName = "tanh";
  template <class T>
  T operator()(T a) const {
    return std::tanh(a);
  }
  static auto Gradient(const auto& g) { return g.dy * (1 - g.y * g.y); }
};

struct Sigmoid : Unary, FloatOnly {
  static constexpr auto kName = "sigmoid";
  template <class T>
  T operator()(T a) const {
    return 1 / (1 + std::exp(-a));
  }
  static auto Gradient(const auto& g) { return g.dy * g.y * (1 - g.y); }
};

struct Softplus : Unary, FloatOnly {
  static constexpr auto kName = "softplus";
  template <class T>
  T operator()(T a) const {
    return (a > 0 ? a : 0) + std::log1p(std::exp(-std::abs(a)));
  }
  static auto Gradient(const auto& g) { return g.dy * Call<Sigmoid>(g.a); }
};

struct Equal : Binary {
  static constexpr auto kName = "equal";
  template <class T>
  T operator()(T a, T b) const {
    return a == b ? T(1) : T(0);
  }
};

struct NotEqual : Binary {
  static constexpr auto kName = "not_equal";
  template <class T>
  T operator()(T a, T b) const {
    return a != b ? T(1) : T(0);
  }
};

struct Less : Binary {
  static constexpr auto kName = "less";
  template <class T>
  T operator()(T a, T b) const {
    return a < b ? T(1) : T(0);
  }
};

struct LessEqual : Binary {
  static constexpr auto kName = "less_equal";
  template <class T>
  T operator()(T a, T b) const {
    return a <= b ? T(1) : T(0);
  }
};

struct Select {
  static constexpr int kArity = 3;
  static constexpr auto kName = "select";
  template <class T>
  T operator()(T a, T b, T c) const {
    return a != 0 ? b : c;
  }
  static auto Gradient(const auto& g) {
    if (g.input == 0) return decltype(g.dy)();
    return g.input == 1 ? Call<Select>(g.a, g.dy, 0) : Call<Select>(g.a, 0, g.dy);
  }
};

struct Relu : Unary {
  static constexpr auto kName = "relu";
  template <class T>
  T operator()(T a) const {
    return a <= 0 ? T(0) : a;
  }
  static auto Gradient(const auto& g) { return Call<Select>(g.y, g.dy, 0); }
};

struct Add : Binary {
  static constexpr auto kName = "add";
  template <class T>
  T operator()(T a, T b) const {
    return a + b;
  }
  static auto Gradient(const auto& g) { return g.dy; }
};

struct Subtract : Binary {
  static constexpr auto kName = "subtract";
  template <class T>
  T operator()(T a, T b) const {
    return a - b;
  }
  static auto Gradient(const auto& g) { return g.input == 0 ? g.dy : -g.dy; }
};

struct Multiply : Binary {
  static constexpr auto kName = "multiply";
  template <class T>
  T operator()(T a, T b) const {
    return a * b;
  }
  static auto Gradient(const auto& g) { return g.dy * (g.input == 0 ? g.b : g.a); }
};

// Integers truncate, and give 0 for a division by 0.
struct Divide : Binary {
  static constexpr auto kName = "divide";
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) return 0;
      if (std::is_signed_v<T> && b == T(-1)) return -a;  // The lowest value would trap.
    }
    return a / b;
  }
  static auto Gradient(const auto& g) {
    return g.input == 0 ? g.dy / g.b : -(g.dy / g.b) * (g.a / g.b);
  }
};

// The result has the sign of the divisor, and is 0 if that is 0.
struct Modulo : Binary {
  static constexpr auto kName = "modulo";
  template <class T>
  T operator()(T a, T b) const {
    if (b == 0) return 0;
    T rest = 0;
    if constexpr (std::is_floating_point_v<T>) {
      rest = std::fmod(a, b);
    } else if (std::is_unsigned_v<T> || b != T(-1)) {
      rest = a % b;
    }
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  static auto Gradient(const auto& g) {
    return g.input == 0 ? g.dy : -g.dy * Call<Floor>(g.a / g.b);
  }
};

struct Power : Binary {
  static constexpr auto kName = "power";
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      return b == 2 ? a * a : std::pow(a, b);
    } else {
      if (b < 0 && a != 1 && a != T(-1)) return 0;  // The fraction is truncated.
      T result = 1;
      for (auto bits = static_cast<std::make_unsigned_t<T>>(b); bits != 0; bits >>= 1, a *= a) {
        if ((bits & 1) != 0) result *= a;
      }
      return result;
    }
  }
  static auto Gradient(const auto& g) {
    return g.input == 0 ? g.dy * g.b * Call<Power>(g.a, g.b - 1) : g.dy * g.y * Call<Log>(g.a);
  }
};

// Maximum and Minimum pass NaN on, and give the gradient of a tie to the first operand.
struct Maximum : Binary {
  static constexpr auto kName = "maximum";
  template <class T>
  T operator()(T a, T b) const {
    return a >= b || std::isnan(a) ? a : b;
  }
  static auto Gradient(const auto& g) {
    return g.dy * (g.input == 0 ? Call<LessEqual>(g.b, g.a) : Call<Less>(g.a, g.b));
  }
};

struct Minimum : Binary {
  static constexpr auto kName = "minimum";
  template <class T>
  T operator()(T a, T b) const {
    return a <= b || std::isnan(a) ? a : b;
  }
  static auto Gradient(const auto& g) {
    return g.dy * (g.input == 0 ? Call<LessEqual>(g.a, g.b) : Call<Less>(g.b, g.a));
  }
};

}  // namespace sennit::fn
