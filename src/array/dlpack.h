// Exchange with other libraries, without copying.
#pragma once

#include <dlpack/dlpack.h>

#include <memory>

#include "array/ndarray.h"

namespace sennit {

// Describes `array` in a DLManagedTensor or a DLManagedTensorVersioned, which keeps the memory
// alive until its deleter runs. The caller first waits for the access that it means to grant.
template <class Managed>
Managed* ToDLPack(const NDArray& array);

// Wraps row-major host memory. `take_ownership` is called once the tensor has been accepted, and
// what it returns is dropped, on any thread, when the memory is no longer used.
NDArray FromDLPack(const DLTensor& tensor, FunctionRef<std::shared_ptr<void>()> take_ownership);

}  // namespace sennit
