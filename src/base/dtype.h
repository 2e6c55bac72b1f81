// Element types, and the conversions between them.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

namespace sennit {

// The numbers are those of MXNet's files and C API.
enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kUInt8,
  kInt32,
  kInt8,
  kInt64,
  kBool,
  kInt16,
  kUInt16,
  kUInt32,
  kUInt64,
  kBFloat16,
};
inline constexpr int kNumDTypes = 13;

DType DTypeFromFlag(int64_t flag);
DType DTypeFromName(std::string_view name);
std::string_view NameOf(DType dtype);
inline std::string_view format_as(DType dtype) { return NameOf(dtype); }

constexpr size_t SizeOf(DType dtype) {
  constexpr uint8_t kSizes[kNumDTypes] = {4, 8, 2, 1, 4, 1, 8, 1, 2, 2, 4, 8, 2};
  return kSizes[static_cast<int>(dtype)];
}

constexpr bool IsShortFloat(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

constexpr bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || IsShortFloat(dtype);
}

// Kernels do arithmetic in four types only; narrower ones are widened to one of these.
constexpr DType ComputeType(DType dtype) {
  if (dtype == DType::kFloat64 || dtype == DType::kUInt64) return dtype;
  return IsFloat(dtype) ? DType::kFloat32 : DType::kInt64;
}

// IEEE binary16. Conversion from float rounds to the nearest even value.
struct Float16 {
  uint16_t bits;

  static Float16 From(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFFU;
    uint32_t half = 0;
    if (magnitude >= 0x47800000U) {  // 65536 or more, or NaN
      half = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    } else if (magnitude < 0x38800000U) {  // subnormal: adding 0.5 makes the hardware round it
      half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      half = (magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    }
    return {static_cast<uint16_t>(half | ((word >> 16) & 0x8000U))};
  }

  float ToFloat() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t word = (magnitude << 13) + (magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U);
    if (magnitude < 0x400U)
      word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(word | ((bits & 0x8000U) << 16));
  }
};

// The upper half of a float.
struct BFloat16 {
  uint16_t bits;

  static BFloat16 From(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t rounded =
        std::isnan(value) ? word | 0x400000U : word + 0x7FFFU + ((word >> 16) & 1U);
    return {static_cast<uint16_t>(rounded >> 16)};
  }

  float ToFloat() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }
};

// Any byte is a valid Bool, which is not so for `bool`; files and foreign arrays hold any byte.
struct Bool {
  uint8_t byte;

  float ToFloat() const { return byte != 0 ? 1.0F : 0.0F; }
};

// Defined for every value. A float becomes an integer by truncation to 64 bits, with NaN as 0, and
// integers then wrap into a narrower type. A float beyond 64 bits gives the type's nearest end.
template <class To, class From>
To Convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return Convert<To>(value.ToFloat());
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {value != 0};
  } else if constexpr (std::is_class_v<To>) {
    return To::From(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if constexpr (std::is_same_v<To, uint64_t>) {
      if (value >= From(0x1p64)) return std::numeric_limits<uint64_t>::max();
      if (value >= 0) return static_cast<uint64_t>(value);
    }
    if (value >= From(0x1p63)) return std::numeric_limits<To>::max();
    if (value < From(-0x1p63)) return std::numeric_limits<To>::min();
    return std::isnan(value) ? 0 : static_cast<To>(static_cast<int64_t>(value));
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
  }
}

// Calls `body` with a zero of the C++ type that stores `dtype`.
template <class Body>
decltype(auto) WithType(DType dtype, Body&& body) {
  switch (dtype) {
    case DType::kFloat32: return body(float{});
    case DType::kFloat64: return body(double{});
    case DType::kFloat16: return body(Float16{});
    case DType::kUInt8: return body(uint8_t{});
    case DType::kInt32: return body(int32_t{});
    case DType::kInt8: return body(int8_t{});
    case DType::kInt64: return body(int64_t{});
    case DType::kBool: return body(Bool{});
    case DType::kInt16: return body(int16_t{});
    case DType::kUInt16: return body(uint16_t{});
    case DType::kUInt32: return body(uint32_t{});
    case DType::kUInt64: return body(uint64_t{});
    case DType::kBFloat16: break;
  }
  return body(BFloat16{});
}

// The same for the type in which `dtype` is computed.
template <class Body>
decltype(auto) WithComputeType(DType dtype, Body&& body) {
  switch (ComputeType(dtype)) {
    case DType::kFloat32: return body(float{});
    case DType::kFloat64: return body(double{});
    case DType::kUInt64: return body(uint64_t{});
    default: return body(int64_t{});
  }
}

// The same for kernels that exist in float32 and float64 only.
template <class Body>
decltype(auto) WithFloatType(DType dtype, Body&& body) {
  return dtype == DType::kFloat64 ? body(double{}) : body(float{});
}

// The same for code that only moves elements: an unsigned integer of `size` bytes.
template <class Body>
decltype(auto) WithWordType(size_t size, Body&& body) {
  switch (size) {
    case 1: return body(uint8_t{});
    case 2: return body(uint16_t{});
    case 4: return body(uint32_t{});
    default: return body(uint64_t{});
  }
}

}  // namespace sennit
