#include "c_api/boundary.h"

#include <mxnet/c_predict_api.h>

#include <string>

namespace sennit {
namespace {

thread_local std::string last_error;

}  // namespace

int Guarded(FunctionRef<void()> body) noexcept {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    last_error = error.what();
    return -1;
  }
}

}  // namespace sennit

const char* MXGetLastError() { return sennit::last_error.c_str(); }
