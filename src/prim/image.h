// Images in host memory, as (height, width, channels).
#pragma once

#include <cstdint>
#include <memory>

#include "base/error.h"

namespace sennit {

struct Extent {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Extent&) const = default;
};

struct Rect {
  int64_t top = 0;
  int64_t left = 0;
  Extent size;
};

// Refuses a size that no real image has, before anything is allocated for it.
void RequirePlausible(Extent size);

// Owns nothing.
template <class T>
struct Pixels {
  T* data = nullptr;
  Extent size;
  int64_t channels = 0;
  int64_t stride = size.width * channels;  // From one row to the next, in elements.

  T* Row(int64_t y) const { return data + y * stride; }
  T* At(int64_t y, int64_t x) const { return Row(y) + x * channels; }
  int64_t row_length() const { return size.width * channels; }
  Pixels Part(const Rect& part) const {
    return {At(part.top, part.left), part.size, channels, stride};
  }
};

// Bytes, and a share in their memory. Copies and crops see the same pixels.
struct Image : Pixels<uint8_t> {
  std::shared_ptr<uint8_t[]> memory;  // NOLINT(modernize-avoid-c-arrays)

  // The values are undefined.
  static Image Allocate(Extent size, int64_t channels) {
    RequirePlausible(size);
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    std::shared_ptr<uint8_t[]> memory(new uint8_t[size.height * size.width * channels]);
    return {{memory.get(), size, channels}, memory};
  }

  Image Crop(const Rect& part) const { return {Part(part), memory}; }
};

}  // namespace sennit
