// The innermost loops of the portable kernels, in the best instruction set that this CPU has.
#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "prim/functors.h"

namespace sennit {

// out[i] = f(a[i], b[i], c[i]) for as many operands as f has. `out` may be one of them if their
// elements have the same size.
using Loop = void (*)(int64_t count, void* out, const void* a, const void* b, const void* c);

// `dtype` is a compute type that the function accepts.
Loop FunctionLoop(fn::Id function, DType dtype);

// a * b + c in float32, perhaps rounded only once.
Loop MultiplyAddLoop();

// Converts elements. The types are equal, or at least one of them is a compute type.
Loop ConversionLoop(DType to, DType from);

// Sets every element to a[0].
Loop FillLoop(size_t element_size);

// out[column * out_pitch + row] = in[row * in_pitch + column]
using TransposeLoop = void (*)(int64_t rows, int64_t columns, void* out, int64_t out_pitch,
                               const void* in, int64_t in_pitch);
TransposeLoop TransposeLoopFor(size_t element_size);

}  // namespace sennit
