// Hands programs to the engine.
#pragma once

#include <span>

#include "array/ndarray.h"
#include "compile/program.h"

namespace sennit {

// Runs or queues a program on inputs of the types that it was compiled for. Outputs that are null
// are allocated. The others may overlap the inputs in any way, but not each other.
void Execute(const Program& program, std::span<NDArray> inputs, std::span<NDArray> outputs,
             const RunSettings& settings);

// Throws unless the array can serve as that output of the program.
void RequireFitsOutput(const Program& program, size_t output, const NDArray& array);

}  // namespace sennit
