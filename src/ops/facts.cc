#include "ops/facts.h"

#include "ops/operator.h"

namespace sennit {

PartialShape KnownPartOf(const Dims& dims) {
  PartialSizes sizes;
  for (const Dim& dim : dims)
    sizes.push_back(dim.is_constant() ? PartialSize(dim.value()) : std::nullopt);
  return sizes;
}

bool MergeFact(PartialShape& known, const PartialShape& other) { return known.Merge(other); }

bool MergeFact(PartialType& known, const PartialType& other) {
  if (!known) known = other;
  return !other || known == other;
}

std::string DescribeFact(const PartialShape& shape) { return fmt::format("shape {}", shape); }
std::string DescribeFact(const PartialType& type) {
  return type ? fmt::format("type {}", *type) : "any type";
}

template <class T>
void Facts<T>::SetInput(size_t i, const T& fact) {
  if (i >= inputs_.size() || MergeFact(inputs_[i], fact)) return;
  Fail("the input {} has {}, but needs {}", operation_.inputs()[i].name, DescribeFact(inputs_[i]),
       DescribeFact(fact));
}

template <class T>
void Facts<T>::SetOutput(size_t i, const T& fact) {
  if (i >= outputs_.size() || MergeFact(outputs_[i], fact)) return;
  Fail("the result has {}, but is used with {}", DescribeFact(fact), DescribeFact(outputs_[i]));
}

template <class T>
void Facts<T>::TieInputs(size_t first, size_t last) {
  for (size_t i = first + 1; i <= last; ++i) {
    SetInput(i, inputs_[first]);
    SetInput(first, inputs_[i]);
  }
}

template <class T>
void Facts<T>::Tie(size_t first, size_t last) {
  TieInputs(first, last);
  SetOutput(0, inputs_[first]);
  for (size_t i = first; i <= last; ++i) SetInput(i, outputs_[0]);
}

template class Facts<PartialShape>;
template class Facts<PartialType>;

void ShareBatchSize(ShapeFacts& shapes) {
  const PartialSizes* input = shapes.input(0).Ranked();
  const PartialSizes* output = shapes.output().Ranked();
  if (input == nullptr || output == nullptr || input->empty() || output->empty() || (*input)[0])
    return;
  PartialSizes sizes = *input;
  sizes[0] = (*output)[0];
  shapes.SetInput(0, sizes);
}

}  // namespace sennit
