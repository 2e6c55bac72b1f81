#include "prim/strided_copy.h"

#include <algorithm>
#include <cstring>

#include "base/thread_pool.h"

namespace sennit {

StridedCopy::StridedCopy(const Shape& shape, const Shape& to_strides, const Shape& from_strides,
                         size_t element_size)
    : element_size_(static_cast<int64_t>(element_size)),
      fill_(FillLoop(element_size)),
      empty_(NumElements(shape) == 0) {
  for (size_t i = 0; i < shape.size(); ++i) {
    const Axis axis{shape[i], to_strides[i], from_strides[i]};
    if (axis.size == 1) continue;
    if (!outer_.empty() && outer_.back().to == axis.to * axis.size &&
        outer_.back().from == axis.from * axis.size) {
      outer_.back() = {outer_.back().size * axis.size, axis.to, axis.from};
    } else {
      outer_.push_back(axis);
    }
  }
  if (outer_.empty()) return;
  rows_ = outer_.back();
  outer_.pop_back();
  const Axis* contiguous = std::ranges::find(outer_, 1, &Axis::from);
  if (rows_.to == 1 && rows_.from != 1 && contiguous != outer_.end()) {
    columns_ = *contiguous;
    outer_.erase_at(contiguous - outer_.begin());
    transpose_ = TransposeLoopFor(element_size);
  }
}

void StridedCopy::operator()(std::byte* to, const std::byte* from) const {
  if (empty_) return;
  constexpr int64_t kBlockElements = 8192;
  constexpr int64_t kBlockSide = 64;
  const int64_t block_rows = transpose_ != nullptr && columns_.size >= kBlockSide
                                 ? 2 * kBlockSide
                                 : kBlockElements / columns_.size / 16 * 16;
  const int64_t block_columns =
      rows_.size >= kBlockSide ? kBlockSide : kBlockElements / rows_.size / 16 * 16;
  const int64_t row_blocks = CeilDiv(rows_.size, block_rows);
  const int64_t column_blocks = CeilDiv(columns_.size, block_columns);
  int64_t blocks = row_blocks * column_blocks;
  for (const Axis& axis : outer_) blocks *= axis.size;

  const int64_t grain =
      GrainFor(std::min(rows_.size, block_rows) * std::min(columns_.size, block_columns));
  ParallelFor(blocks, grain, [&](int64_t begin, int64_t end) {
    // Blocks may be short, so they are counted off as by an odometer, without divisions.
    SmallVector<Axis, 7> wheels{
        {row_blocks, block_rows * rows_.to, block_rows * rows_.from},
        {column_blocks, block_columns * columns_.to, block_columns * columns_.from}};
    for (size_t i = outer_.size(); i-- > 0;) wheels.push_back(outer_[i]);
    SmallVector<int64_t, 7> index;
    int64_t to_offset = 0;
    int64_t from_offset = 0;
    int64_t rest = begin;
    for (const Axis& wheel : wheels) {
      index.push_back(rest % wheel.size);
      rest /= wheel.size;
      to_offset += index.back() * wheel.to;
      from_offset += index.back() * wheel.from;
    }
    for (int64_t block = begin; block < end; ++block) {
      CopyBlock(to + to_offset * element_size_, from + from_offset * element_size_,
                std::min(block_rows, rows_.size - index[0] * block_rows),
                std::min(block_columns, columns_.size - index[1] * block_columns));
      for (size_t i = 0; i < wheels.size(); ++i) {
        to_offset += wheels[i].to;
        from_offset += wheels[i].from;
        if (++index[i] < wheels[i].size) break;
        to_offset -= index[i] * wheels[i].to;
        from_offset -= std::exchange(index[i], 0) * wheels[i].from;
      }
    }
  });
}

void StridedCopy::CopyBlock(std::byte* to, const std::byte* from, int64_t rows,
                            int64_t columns) const {
  if (transpose_ != nullptr) {
    transpose_(rows, columns, to, columns_.to, from, rows_.from);
  } else if (rows_.to == 1 && rows_.from == 1) {
    std::memcpy(to, from, rows * element_size_);
  } else if (rows_.to == 1 && rows_.from == 0) {
    fill_(rows, to, from, nullptr, nullptr);
  } else {
    WithWordType(element_size_, [&]<class T>(T /*zero*/) {
      for (int64_t i = 0; i < rows; ++i) {
        reinterpret_cast<T*>(to)[i * rows_.to] = reinterpret_cast<const T*>(from)[i * rows_.from];
      }
    });
  }
}

}  // namespace sennit
