#include "prim/loops.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Highway's functions are undefined for NaN and outside their ranges, so those are handled here.
HWY_INLINE Vector OnVector(fn::Exp /*f*/, Vector x) {
  const Vector overflows = hn::Set(kFloats, 88.72284F);
  const Vector y = hn::Exp(kFloats, hn::Clamp(x, hn::Set(kFloats, -105.0F), overflows));
  return hn::IfThenElse(hn::Lt(x, overflows), y, hn::Add(x, hn::Set(kFloats, kInfinity)));
}

HWY_INLINE Vector OnVector(fn::Log /*f*/, Vector x) {
  const Vector zero = hn::Zero(kFloats);
  Vector y = hn::IfThenElse(hn::IsFinite(x), hn::Log(kFloats, x), x);
  y = hn::IfThenElse(hn::Eq(x, zero), hn::Set(kFloats, -kInfinity), y);
  return hn::IfThenElse(hn::Lt(x, zero), hn::NaN(kFloats), y);
}

HWY_INLINE Vector OnVector(fn::Tanh /*f*/, Vector x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(kFloats, x));
}

HWY_INLINE Vector OnVector(fn::Sigmoid /*f*/, Vector x) {
  const Vector one = hn::Set(kFloats, 1.0F);
  return hn::Div(one, hn::Add(one, OnVector(fn::Exp{}, hn::Neg(x))));
}

// `y`, except that the C library computes the lanes in which x lies outside (low, high).
template <class F>
HWY_INLINE Vector Within(float low, float high, Vector x, Vector y) {
  const auto inside = hn::And(hn::Gt(x, hn::Set(kFloats, low)), hn::Lt(x, hn::Set(kFloats, high)));
  if (HWY_LIKELY(hn::AllTrue(kFloats, inside))) return y;
  float lanes[hn::MaxLanes(kFloats)];
  hn::StoreU(x, kFloats, lanes);
  for (float& lane : lanes) lane = F{}(lane);
  return hn::IfThenElse(inside, y, hn::LoadU(kFloats, lanes));
}

// Beyond this, Highway's reduction of an angle loses digits.
constexpr float kGreatestAngle = 1000;

HWY_INLINE Vector OnVector(fn::Sin /*f*/, Vector x) {
  return Within<fn::Sin>(-kGreatestAngle, kGreatestAngle, x, hn::Sin(kFloats, x));
}
HWY_INLINE Vector OnVector(fn::Cos /*f*/, Vector x) {
  return Within<fn::Cos>(-kGreatestAngle, kGreatestAngle, x, hn::Cos(kFloats, x));
}
HWY_INLINE Vector OnVector(fn::Arctan /*f*/, Vector x) {
  return Within<fn::Arctan>(-kInfinity, kInfinity, x, hn::Atan(kFloats, x));
}
HWY_INLINE Vector OnVector(fn::Expm1 /*f*/, Vector x) {
  return Within<fn::Expm1>(-80, 80, x, hn::Expm1(kFloats, x));
}
HWY_INLINE Vector OnVector(fn::Log1p /*f*/, Vector x) {
  return Within<fn::Log1p>(-1, 1e30F, x, hn::Log1p(kFloats, x));
}

HWY_INLINE Vector OnVector(fn::Softplus /*f*/, Vector x) {
  const Vector rest = hn::Log1p(kFloats, OnVector(fn::Exp{}, hn::Neg(hn::Abs(x))));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Add(hn::ZeroIfNegative(x), rest));
}

template <class F>
void ApplyToVectors(int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
  auto* y = static_cast<float*>(out);
  const auto* x = static_cast<const float*>(a);
  const auto lanes = static_cast<int64_t>(hn::Lanes(kFloats));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(OnVector(F{}, hn::LoadU(kFloats, x + i)), kFloats, y + i);
  if (i < count)
    hn::StoreN(OnVector(F{}, hn::LoadN(kFloats, x + i, count - i)), kFloats, y + i, count - i);
}

template <class F, class T>
void Apply(int64_t count, void* out, const void* a, const void* b, const void* c) {
  auto* y = static_cast<T*>(out);
  const auto* first = static_cast<const T*>(a);
  const auto* second = static_cast<const T*>(b);
  const auto* third = static_cast<const T*>(c);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (F::kArity == 1) {
      y[i] = F{}(first[i]);
    } else if constexpr (F::kArity == 2) {
      y[i] = F{}(first[i], second[i]);
    } else {
      y[i] = F{}(first[i], second[i], third[i]);
    }
  }
}

template <class To, class From>
void ConvertAll(int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
  if constexpr (std::is_same_v<To, From>) {
    if (out != a) std::memcpy(out, a, count * sizeof(To));
  } else {
    for (int64_t i = 0; i < count; ++i)
      static_cast<To*>(out)[i] = Convert<To>(static_cast<const From*>(a)[i]);
  }
}

template <class T>
void Fill(int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto value = hn::Set(d, *static_cast<const T*>(a));
  auto* y = static_cast<T*>(out);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) hn::StoreU(value, d, y + i);
  if (i < count) hn::StoreN(value, d, y + i, count - i);
}

template <class T>
void TransposeElements(int64_t rows, int64_t columns, void* out, int64_t out_pitch, const void* in,
                       int64_t in_pitch) {
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) {
      static_cast<T*>(out)[column * out_pitch + row] =
          static_cast<const T*>(in)[row * in_pitch + column];
    }
  }
}

constexpr int64_t kSide = hn::MaxLanes(kFloats);

// Transposes at most a square of one vector's side, by log2(side) perfect shuffles.
template <bool kWhole>
HWY_INLINE void TransposeSquare(int64_t rows, int64_t columns, float* out, int64_t out_pitch,
                                const float* in, int64_t in_pitch) {
  Vector square[kSide];
  HWY_UNROLL(16)
  for (int64_t i = 0; i < kSide; ++i) {
    if constexpr (kWhole) {
      square[i] = hn::LoadU(kFloats, in + i * in_pitch);
    } else {
      square[i] = i < rows ? hn::LoadN(kFloats, in + i * in_pitch, columns) : hn::Zero(kFloats);
    }
  }
  HWY_UNROLL(4)
  for (int64_t round = 1; round < kSide; round *= 2) {
    Vector mixed[kSide];
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kFloats, square[i], square[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(kFloats, square[i], square[i + kSide / 2]);
    }
    HWY_UNROLL(16)
    for (int64_t i = 0; i < kSide; ++i) square[i] = mixed[i];
  }
  HWY_UNROLL(16)
  for (int64_t i = 0; i < kSide; ++i) {
    if constexpr (kWhole) {
      hn::StoreU(square[i], kFloats, out + i * out_pitch);
    } else if (i < columns) {
      hn::StoreN(square[i], kFloats, out + i * out_pitch, rows);
    }
  }
}

void TransposeWords(int64_t rows, int64_t columns, void* out, int64_t out_pitch, const void* in,
                    int64_t in_pitch) {
  for (int64_t column = 0; column < columns; column += kSide) {
    for (int64_t row = 0; row < rows; row += kSide) {
      float* to = static_cast<float*>(out) + column * out_pitch + row;
      const float* from = static_cast<const float*>(in) + row * in_pitch + column;
      if (row + kSide <= rows && column + kSide <= columns) {
        TransposeSquare<true>(kSide, kSide, to, out_pitch, from, in_pitch);
      } else {
        TransposeSquare<false>(std::min(kSide, rows - row), std::min(kSide, columns - column), to,
                               out_pitch, from, in_pitch);
      }
    }
  }
}

template <class F, class T>
Loop LoopOf() {
  if constexpr (std::is_base_of_v<fn::FloatOnly, F> && std::is_integral_v<T>) {
    return nullptr;
  } else if constexpr (std::is_same_v<T, float> && requires(Vector x) { OnVector(F{}, x); }) {
    return ApplyToVectors<F>;
  } else {
    return Apply<F, T>;
  }
}

}  // namespace

Loop FindFunctionLoop(fn::Id function, DType dtype) {
  Loop loop = nullptr;
  fn::Visit(function, [&]<class F>(F /*f*/) {
    loop = WithComputeType(dtype, []<class T>(T /*zero*/) { return LoopOf<F, T>(); });
  });
  return loop;
}

Loop FindConversionLoop(DType to, DType from) {
  if (to == from) {
    return WithWordType(SizeOf(to), []<class T>(T /*zero*/) -> Loop { return ConvertAll<T, T>; });
  }
  const bool narrowing = ComputeType(from) == from;
  return WithComputeType(narrowing ? from : to, [&]<class Wide>(Wide /*zero*/) {
    return WithType(narrowing ? to : from, [&]<class Other>(Other /*zero*/) -> Loop {
      return narrowing ? ConvertAll<Other, Wide> : ConvertAll<Wide, Other>;
    });
  });
}

Loop FindFillLoop(size_t element_size) {
  return WithWordType(element_size, []<class T>(T /*zero*/) -> Loop { return Fill<T>; });
}

TransposeLoop FindTransposeLoop(size_t element_size) {
  if (element_size == sizeof(float)) return TransposeWords;
  return WithWordType(element_size,
                      []<class T>(T /*zero*/) -> TransposeLoop { return TransposeElements<T>; });
}

}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

HWY_EXPORT(FindFunctionLoop);
HWY_EXPORT(FindConversionLoop);
HWY_EXPORT(FindFillLoop);
HWY_EXPORT(FindTransposeLoop);

Loop FunctionLoop(fn::Id function, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(FindFunctionLoop)(function, dtype);
}
Loop ConversionLoop(DType to, DType from) {
  return HWY_DYNAMIC_DISPATCH(FindConversionLoop)(to, from);
}
Loop FillLoop(size_t element_size) { return HWY_DYNAMIC_DISPATCH(FindFillLoop)(element_size); }
TransposeLoop TransposeLoopFor(size_t element_size) {
  return HWY_DYNAMIC_DISPATCH(FindTransposeLoop)(element_size);
}

}  // namespace sennit
#endif
