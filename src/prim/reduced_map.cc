#include "prim/reduced_map.h"

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"

namespace sennit {
namespace {

constexpr int64_t kBlockElements = 1 << 14;
constexpr int64_t kLeastElements = 1 << 17;
constexpr int64_t kLeastRows = 16;  // In a block, so that its results are few beside its elements.
constexpr int64_t kWidestRow = 1 << 12;

size_t Aligned(size_t bytes) { return CeilDiv(bytes, kAlignment) * kAlignment; }

// A block is either several whole slices (length by inner) or some rows of one slice. In the second
// case the blocks' results are reduced once more. Blocks do not depend on the number of threads.
class BlockedReduction {
 public:
  BlockedReduction(const Map& map, const Signature& of_map, fn::Id function, const AxisSplit& split,
                   bool keeps_values)
      : split_(split),
        keeps_values_(keeps_values),
        element_size_(SizeOf(of_map.outputs[0].dtype)),
        rows_(std::min(split.length, std::max(kLeastRows, kBlockElements / split.inner))),
        parts_(CeilDiv(split.length, rows_)),
        slices_(parts_ > 1 ? 1 : std::max<int64_t>(kBlockElements / (rows_ * split.inner), 1)),
        blocks_(CeilDiv(split.outer, slices_) * parts_),
        pieces_(std::min(blocks_, int64_t{4} * NumThreads())),
        fill_(MapRangeKernel(map, of_map, parts_ > 1 ? split.inner : rows_ * split.inner)) {
    const auto kernel_for = [&, dtype = of_map.outputs[0].dtype](int64_t outer, int64_t length) {
      return Reduction(function, {1})
          .PortableKernel(
              {{{dtype, {outer, length, split.inner}}}, {{dtype, {outer, 1, split.inner}}}});
    };
    whole_ = kernel_for(slices_, rows_);
    last_ = kernel_for((split.outer - 1) % slices_ + 1, (split.length - 1) % rows_ + 1);
    if (parts_ > 1) rest_ = kernel_for(split.outer, parts_);
    block_bytes_ = keeps_values ? 0 : Aligned(slices_ * rows_ * split.inner * element_size_);
    piece_bytes_ = block_bytes_ + Aligned(std::max(whole_.scratch_bytes, last_.scratch_bytes));
    partial_bytes_ = parts_ > 1 ? Aligned(blocks_ * split.inner * element_size_) : 0;
  }

  size_t scratch_bytes() const {
    return CheckedSize(partial_bytes_ +
                       std::max<uint64_t>(pieces_ * piece_bytes_, rest_.scratch_bytes));
  }

  void operator()(const KernelArgs& args) const {
    std::byte* const results = parts_ > 1 ? args.scratch : args.outputs.back();
    std::byte* const scratch = args.scratch + partial_bytes_;
    ParallelPieces(pieces_, [&](int64_t piece) {
      for (int64_t i = blocks_ * piece / pieces_; i < blocks_ * (piece + 1) / pieces_; ++i)
        RunBlock(args, i, results, scratch + piece * piece_bytes_);
    });
    if (parts_ > 1) rest_.run({{&results, 1}, args.outputs.last(1), scratch, args.settings});
  }

 private:
  void RunBlock(const KernelArgs& args, int64_t block, std::byte* results,
                std::byte* scratch) const {
    const int64_t slice = block / parts_ * slices_;
    const int64_t row = block % parts_ * rows_;
    const int64_t slices = std::min(slices_, split_.outer - slice);
    const int64_t rows = std::min(rows_, split_.length - row);
    const int64_t begin = (slice * split_.length + row) * split_.inner;
    std::byte* const values = keeps_values_ ? args.outputs[0] + begin * element_size_ : scratch;
    fill_({args.inputs, {&values, 1}, nullptr, args.settings}, begin, slices * rows * split_.inner);
    std::byte* const out = results + block * slices_ * split_.inner * element_size_;
    const Kernel& reduce = slices == slices_ && rows == rows_ ? whole_ : last_;
    reduce.run({{&values, 1}, {&out, 1}, scratch + block_bytes_, args.settings});
  }

  AxisSplit split_;
  bool keeps_values_;
  size_t element_size_;
  int64_t rows_, parts_, slices_, blocks_, pieces_;
  MapRange fill_;
  Kernel whole_, last_, rest_;
  size_t block_bytes_ = 0, piece_bytes_ = 0, partial_bytes_ = 0;
};

}  // namespace

bool ReducedMap::PaysFor(const Reduction& reduction, const Shape& shape) {
  return NumElements(shape) >= kLeastElements && reduction.SplitOf(shape).inner <= kWidestRow;
}

std::string ReducedMap::Describe() const {
  return fmt::format("{} as {} of {}{}", reduction_.Describe(), shape_, map_.Describe(),
                     keeps_values_ ? ", kept" : "");
}

std::vector<Type> ReducedMap::Infer(std::span<const Type> inputs) const {
  const Type values = map_.Infer(inputs)[0];
  const Type reduced = reduction_.Infer({{Type{values.dtype, ToDims(shape_)}}})[0];
  return keeps_values_ ? std::vector{values, reduced} : std::vector{reduced};
}

Signature ReducedMap::OfMap(const Signature& signature) const {
  std::vector<Type> inputs;
  for (const ArraySpec& input : signature.inputs)
    inputs.push_back({input.dtype, ToDims(input.shape)});
  const Type values = map_.Infer(inputs)[0];
  return {signature.inputs, {{values.dtype, ToShape(values.shape)}}};
}

Kernel ReducedMap::PortableKernel(const Signature& signature) const {
  const Signature of_map = OfMap(signature);
  const BlockedReduction blocked(map_, of_map, reduction_.function(), reduction_.SplitOf(shape_),
                                 keeps_values_);
  Kernel kernel{blocked, blocked.scratch_bytes()};
  if (keeps_values_) kernel.overwritable = map_.PortableKernel(of_map).overwritable;
  return kernel;
}

double ReducedMap::Cost(const Signature& signature) const { return map_.Cost(OfMap(signature)); }

}  // namespace sennit
