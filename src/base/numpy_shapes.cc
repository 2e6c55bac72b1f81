#include "base/numpy_shapes.h"

#include "base/error.h"

namespace sennit {

bool& UsesNumpyShapes() {
  static thread_local bool active = false;
  return active;
}

PartialShape ReadShape(const Shape& written) {
  if (!UsesNumpyShapes()) return PartialShape::FromLegacy(written);
  Require(written.size() <= kMaxRank, "an array has at most {} axes, not {}", kMaxRank,
          written.size());
  PartialSizes sizes;
  for (const int64_t size : written) {
    Require(size >= -1, "the shape {} has a negative size", written);
    sizes.push_back(size < 0 ? PartialSize() : size);
  }
  return sizes;
}

std::optional<Shape> WrittenShape(const PartialShape& shape) {
  if (!UsesNumpyShapes()) return shape.ToLegacy();
  if (shape.Ranked() == nullptr) return std::nullopt;
  Shape written;
  for (const PartialSize& size : *shape.Ranked()) written.push_back(size.value_or(-1));
  return written;
}

}  // namespace sennit
