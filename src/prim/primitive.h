// The small set of operations that own kernels and gradients. Public operators lower onto them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "prim/builder.h"
#include "prim/kernel.h"

namespace sennit {

// One node, as its gradient rule sees it. The backward program keeps only what the rule uses.
struct GradientArgs {
  Values inputs;
  Value output;
  Value cotangent;  // Of the output, and of the same type.
  // For a primitive with several outputs, of which the above are the first. A cotangent that is 0
  // is empty, but at least one is not.
  Values outputs;
  Values cotangents;
};

// Instances are immutable, and shared between graphs.
class Primitive : public std::enable_shared_from_this<Primitive> {
 public:
  virtual ~Primitive() = default;

  // The name and every setting: nodes that describe themselves alike and have the same inputs
  // are merged.
  virtual std::string Describe() const = 0;

  // The types of the outputs, from types that may have symbolic sizes.
  virtual std::vector<Type> Infer(std::span<const Type> inputs) const = 0;

  // The cotangent of one input, or nothing where it is zero. Written with ordinary operations,
  // it can be differentiated again.
  virtual Value Gradient(Builder& b, const GradientArgs& args, size_t input) const = 0;

  // Rewrites a node that kernels do not take as it is; returns nothing for one that they do.
  virtual Value Decompose(Builder& /*b*/, Values /*inputs*/) const { return {}; }

  // Runs on any CPU. It is the fallback of the tuned kernels, and their reference in tests.
  virtual Kernel PortableKernel(const Signature& signature) const;

  // A primitive P such that this(Transpose(x, order)...) is Transpose(P(x...), order), if any.
  virtual std::shared_ptr<const Primitive> Permuted(const Axes& /*order*/) const { return nullptr; }

  // The input that tends to keep its values from one inference to the next.
  virtual std::optional<size_t> WeightInput() const { return std::nullopt; }

  // Roughly the arithmetic done, to decide whether a run is worth another thread.
  virtual double Cost(const Signature& signature) const;

 protected:
  // For Decompose: this primitive applied in the compute type, if the inputs are narrower.
  Value Widened(Builder& b, Values inputs) const;
  // For Decompose: zeros, if an input has no elements.
  Value ZerosIfEmpty(Builder& b, Values inputs) const;
};

// One whose gradient is 0 everywhere, as for a search, a count or a random draw.
class FlatPrimitive : public Primitive {
 public:
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const final {
    return {};
  }
};

// The permutation that undoes `order`.
Axes Inverse(const Axes& order);

// Item i of the result is items[order[i]].
template <class Items>
Items Permute(const Items& items, const Axes& order) {
  Items result;
  for (const size_t axis : order) result.push_back(items[axis]);
  return result;
}

// A shape seen as (outer, length, inner) around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, size_t axis)
      : outer(NumElements({shape.begin(), axis})),
        length(shape[axis]),
        inner(NumElements({shape.begin() + axis + 1, shape.end()})) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace sennit
