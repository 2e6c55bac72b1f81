// How the engine describes a task's failure, even when memory has run out.
#pragma once

#include <memory>

#include "engine/task.h"

namespace sennit::engine_detail {

// Inside a catch block. It is LastResort if there is no memory for another.
std::shared_ptr<Failure> CurrentFailure(uint64_t time) noexcept;

// Made in advance, and used again and again. Its times change only under the engine's mutex.
const std::shared_ptr<Failure>& LastResort();

// Programs catch a lack of memory and go on, and must not then compute with memory that nothing has
// written. So a first write that fails for that reason does not count: the variable stays at
// version 0 with a failure, and refuses its readers until a write succeeds. An update, which
// `is_read`, had values to begin with. `earlier` is the failure that the variable carries.
bool LeavesNoValues(const Failure& failure, const Var& var, const Failure* earlier, bool is_read);
[[noreturn]] void RefuseMissingValues();

}  // namespace sennit::engine_detail
