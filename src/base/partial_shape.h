// What inference knows of a shape so far.
#pragma once

#include <optional>
#include <string>

#include "base/shape.h"

namespace sennit {

using PartialSize = std::optional<int64_t>;
using PartialSizes = SmallVector<PartialSize, 5>;

// The rank, or any of the sizes, may be unknown. Knowledge only ever grows.
class PartialShape {
 public:
  PartialShape() = default;
  PartialShape(PartialSizes sizes) : sizes_(std::move(sizes)) {}
  PartialShape(std::initializer_list<PartialSize> sizes) : sizes_(sizes) {}
  PartialShape(const Shape& shape) : sizes_(PartialSizes(shape.begin(), shape.end())) {}

  // MXNet's API and files write 0 or -1 for an unknown size, and () for an unknown rank.
  static PartialShape FromLegacy(const Shape& shape);
  Shape ToLegacy() const;

  // Null while the rank is unknown.
  const PartialSizes* Ranked() const { return sizes_ ? &*sizes_ : nullptr; }
  std::optional<Shape> Complete() const;

  // Adds what `other` knows. Returns false, and changes nothing, if the two contradict.
  [[nodiscard]] bool Merge(const PartialShape& other);

  friend bool operator==(const PartialShape&, const PartialShape&) = default;
  friend std::string format_as(const PartialShape& shape);

 private:
  std::optional<PartialSizes> sizes_;
};

// Unknown if any factor is.
PartialSize Product(std::span<const PartialSize> sizes);

}  // namespace sennit
