// Describes a computation to cuDNN's graph interface. None of this needs a GPU. Whatever cuDNN
// objects to is thrown as a Refusal.
#pragma once

#include <cudnn.h>

#include <memory>
#include <span>
#include <vector>

#include "cuda/vendor.h"

namespace sennit::cuda {

void Expect(cudnnStatus_t status);
cudnnDataType_t CudnnTypeOf(DType dtype);

// Owns a descriptor of the kind that cuDNN's calls outside its graph interface take.
template <class T>
std::shared_ptr<T> Created(cudnnStatus_t (*create)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* raw = nullptr;
  Expect(create(&raw));
  return {raw, destroy};
}

// Copies refer to the same descriptor, which keeps alive those that it was given.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return state_->raw; }

  template <class T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const T& value) {
    return Set(name, type, 1, &value);
  }
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, size_t count,
                  const void* values);
  Descriptor& Set(cudnnBackendAttributeName_t name, const Shape& numbers);
  Descriptor& Set(cudnnBackendAttributeName_t name, DType dtype);
  Descriptor& Set(cudnnBackendAttributeName_t name, std::span<const Descriptor> others);
  Descriptor& Set(cudnnBackendAttributeName_t name, const Descriptor& other) {
    return Set(name, std::span(&other, 1));
  }
  // A factor such as alpha, in the precision that goes with `dtype`.
  Descriptor& SetFactor(cudnnBackendAttributeName_t name, DType dtype, double value);
  Descriptor& Finalize();

  // At most `most` values.
  template <class T>
  std::vector<T> Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                     int64_t most) const {
    std::vector<T> values(most);
    int64_t count = 0;
    Expect(cudnnBackendGetAttribute(get(), name, type, most, &count, values.data()));
    values.resize(std::min(count, most));
    return values;
  }
  std::vector<Descriptor> GetDescriptors(cudnnBackendAttributeName_t name,
                                         cudnnBackendDescriptorType_t type, int64_t most) const;
  int64_t CountDescriptors(cudnnBackendAttributeName_t name) const;

 private:
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State();

    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<Descriptor> needed;
  };

  std::shared_ptr<State> state_;
};

// Sizes in cuDNN's order of axes, and strides in elements.
struct Layout {
  static Layout Dense(const Shape& shape) { return {shape, StridesOf(shape)}; }
  // Of (batch, spatial..., channels). cuDNN lists the channels second, and wants two spatial axes
  // or three.
  static Layout ChannelsLast(Shape shape);

  // With the last two axes exchanged.
  Layout Transposed() const;

  Shape sizes, strides;
};

// A value for each spatial axis of Layout::ChannelsLast.
Shape WithTwoAxesOrMore(Shape values, int64_t for_added_axis);

class OperationGraph {
 public:
  // A tensor that a run must be told of.
  struct Binding {
    int64_t id;
    ArraySpec array;              // The memory that it spans.
    std::optional<float> number;  // Otherwise it is the next operand.
  };

  // A run takes aligned addresses for these, in the order in which they were made.
  Descriptor Operand(DType dtype, const Layout& layout);
  // A value that never reaches memory.
  Descriptor Intermediate(DType dtype, const Layout& layout);
  Descriptor Number(float value, size_t rank);

  // Finalizes the operation, and adds it.
  void Add(Descriptor operation);
  // These return `result`. They compute in float32, unless told otherwise.
  Descriptor Product(const Descriptor& a, const Descriptor& b, const Descriptor& result);
  Descriptor Reduction(cudnnReduceTensorOp_t mode, const Descriptor& x, const Descriptor& result);
  // The same elements under another layout.
  Descriptor View(const Descriptor& x, const Descriptor& result);
  Descriptor Pointwise(cudnnPointwiseMode_t mode, std::initializer_list<Descriptor> inputs,
                       const Descriptor& result, DType dtype = DType::kFloat32);

  std::span<const Descriptor> operations() const { return operations_; }
  const std::vector<Binding>& bindings() const { return bindings_; }

 private:
  Descriptor Tensor(DType dtype, const Layout& layout);

  std::vector<Descriptor> operations_;
  std::vector<Binding> bindings_;
  int64_t last_id_ = 0;
};

}  // namespace sennit::cuda
