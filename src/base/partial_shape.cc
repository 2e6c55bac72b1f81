#include "base/partial_shape.h"

#include <vector>

#include "base/error.h"

namespace sennit {

PartialShape PartialShape::FromLegacy(const Shape& shape) {
  if (shape.empty()) return {};
  Require(shape.size() <= kMaxRank, "an array has at most {} axes, not {}", kMaxRank, shape.size());
  PartialSizes sizes;
  for (const int64_t size : shape) {
    Require(size >= -1, "the shape {} has a negative size", shape);
    sizes.push_back(size > 0 ? PartialSize(size) : std::nullopt);
  }
  return sizes;
}

Shape PartialShape::ToLegacy() const {
  Shape shape;
  if (sizes_) {
    for (const PartialSize& size : *sizes_) shape.push_back(size.value_or(0));
  }
  return shape;
}

std::optional<Shape> PartialShape::Complete() const {
  if (!sizes_ || std::ranges::count(*sizes_, PartialSize()) > 0) return std::nullopt;
  return ToLegacy();
}

bool PartialShape::Merge(const PartialShape& other) {
  if (!other.sizes_) return true;
  PartialSizes merged = *other.sizes_;
  if (sizes_) {
    if (sizes_->size() != merged.size()) return false;
    for (size_t i = 0; i < merged.size(); ++i) {
      const PartialSize& known = (*sizes_)[i];
      if (known && merged[i] && known != merged[i]) return false;
      if (known) merged[i] = known;
    }
  }
  sizes_ = std::move(merged);
  return true;
}

std::string format_as(const PartialShape& shape) {
  if (!shape.sizes_) return "unknown";
  std::vector<std::string> items;
  for (const PartialSize& size : *shape.sizes_) items.push_back(size ? std::to_string(*size) : "?");
  return TupleText(items);
}

PartialSize Product(std::span<const PartialSize> sizes) {
  int64_t product = 1;
  for (const PartialSize& size : sizes) {
    if (!size) return std::nullopt;
    product = CheckedMul(product, *size);
  }
  return product;
}

}  // namespace sennit
