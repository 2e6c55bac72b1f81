#include "engine/failure.h"

#include <cstring>
#include <new>

namespace sennit::engine_detail {
namespace {

// Every layer's message for it has these words.
constexpr const char* kOutOfMemory = "out of memory";

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(kOutOfMemory);
  } catch (const std::exception& error) {
    return Error(error.what());
  } catch (...) {
    return Error("a task threw an unknown exception");
  }
}

}  // namespace

std::shared_ptr<Failure> CurrentFailure(uint64_t time) noexcept {
  try {
    return std::make_shared<Failure>(Failure{CurrentError(), time});
  } catch (const std::bad_alloc&) {
    return LastResort();
  }
}

const std::shared_ptr<Failure>& LastResort() {
  static const auto* const kFailure =
      new std::shared_ptr(std::make_shared<Failure>(Failure{Error(kOutOfMemory), 0}));
  return *kFailure;
}

bool LeavesNoValues(const Failure& failure, const Var& var, const Failure* earlier, bool is_read) {
  if (var.version() > 0) return false;
  return earlier != nullptr ||
         (!is_read && std::strstr(failure.error.what(), kOutOfMemory) != nullptr);
}

void RefuseMissingValues() {
  Fail("an array has no values: the call that was to make them ran {}", kOutOfMemory);
}

}  // namespace sennit::engine_detail
