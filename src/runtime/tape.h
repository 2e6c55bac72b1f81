// Arrays that remember how they were made, and the calls that record it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "array/ndarray.h"
#include "compile/program.h"

namespace sennit {

// Each thread has its own.
struct Modes {
  bool recording = false;
  bool training = false;
};
Modes& CurrentModes();

class ModeScope {
 public:
  explicit ModeScope(Modes modes) : outer_(std::exchange(CurrentModes(), modes)) {}
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() { CurrentModes() = outer_; }

 private:
  Modes outer_;
};

enum class GradReq : uint8_t { kNull, kWrite, kAdd };

class TapeNode;
struct Tensor;

// One output of a recorded step.
struct TapeEntry {
  std::shared_ptr<TapeNode> node;
  size_t index = 0;

  // Whether a gradient would go anywhere. An array whose history has been released is a constant.
  bool is_live() const;
  // What a new step keeps of this input: the entry if it is live, and else an empty one.
  TapeEntry IfLive() const { return is_live() ? *this : TapeEntry{}; }
};

struct Tensor {
  NDArray array;
  TapeEntry entry = {};
  std::weak_ptr<const TapeNode> reader = {};  // The last step that saved the array.
  // Whether it was made while recording. That holds for constants too, which have no entry.
  bool is_recorded = false;
  bool is_recorded_view = false;
  bool has_sparse_gradient = false;  // Whether it is a leaf whose gradient is a sparse array.
};
using Tensors = SmallVector<Tensor, 1>;
using TensorRefs = std::span<Tensor* const>;
std::vector<Tensor*> RefsTo(std::span<Tensor> tensors);

class TapeNode : public std::enable_shared_from_this<TapeNode> {
 public:
  TapeNode(std::vector<TapeEntry> inputs, size_t num_outputs)
      : inputs_(std::move(inputs)), num_outputs_(num_outputs) {}
  virtual ~TapeNode();  // Needs no deep stack for a long tape.

  // Those that need no gradient are empty.
  const std::vector<TapeEntry>& inputs() const { return inputs_; }
  size_t num_outputs() const { return num_outputs_; }
  bool is_released() const { return released_; }

  // The gradient of each input, given those of the outputs; a null array is 0. It may use an
  // input's entry in `targets` to hold the gradient.
  virtual std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                                   std::span<const NDArray> targets) = 0;
  // Says that the next Pull is the last, and so may destroy what it reads.
  virtual void ExpectRelease() {}
  // Unless this is true, Pull gets dense cotangents. Its gradients may have any storage.
  virtual bool TakesSparse() const { return false; }
  // False if Pull gives the same whatever that cotangent is, as for a loss.
  virtual bool ReadsCotangent(size_t /*output*/) const { return true; }
  // The cotangent of an output that the heads depend on, but to which nothing has come back. It is
  // zeros if a loss in this step must still send its gradient, and else null.
  virtual Tensor DefaultCotangent(size_t /*output*/) const { return {}; }
  // The step, on these inputs. Throws if no operators express it.
  virtual Symbol AsSymbol(const std::string& name, const std::vector<Symbol>& inputs) const;
  // The arrays that Pull reads.
  std::span<const NDArray> saved() const { return saved_; }

  // Frees what Pull needs.
  virtual void Release();

 protected:
  std::vector<NDArray> saved_;

 private:
  std::vector<TapeEntry> inputs_;
  size_t num_outputs_;
  bool released_ = false;
};

// Where the tape begins: an array whose gradient is wanted.
class Leaf final : public TapeNode {
 public:
  Leaf(NDArray gradient, GradReq request)
      : TapeNode({}, 1), gradient(std::move(gradient)), request(request) {}
  std::vector<Tensor> Pull(std::span<Tensor> /*cotangents*/,
                           std::span<const NDArray> /*targets*/) override {
    return {};
  }

  const NDArray gradient;
  const GradReq request;
  bool is_fresh = false;  // Set when the gradient is written; trainers clear it.
};

Leaf* LeafOf(const TapeEntry& entry);
// Makes the tensor a leaf, cutting it off from its history.
void AttachGradient(Tensor& tensor, NDArray gradient, GradReq request);

// All of these record themselves if the thread is recording and an input is live.

// Writes to the `targets` and returns nothing, or returns new arrays if there are none.
Tensors RunProgram(const Program& program, TensorRefs inputs, TensorRefs targets,
                   const decltype(RunSettings::scalars)& scalars = {});

// The elements from `first` on, in the same memory.
Tensor ViewOf(const Tensor& tensor, Shape shape, int64_t first = 0);

// Copies to an array of the same shape and type, on any device and with any storage.
void CopyInto(const Tensor& source, Tensor& target);
Tensor CopyOf(const Tensor& source, Context context);

// Throws if writing to the tensor now would falsify what is being recorded.
void RequireWritable(const Tensor& tensor);

}  // namespace sennit
