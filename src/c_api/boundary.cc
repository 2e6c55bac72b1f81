#include "c_api/boundary.h"

#include <mxnet/c_predict_api.h>

#include <cstdlib>
#include <string>

#include "engine/engine.h"

namespace sennit {
namespace {

thread_local std::string last_error;

}  // namespace

int Guarded(FunctionRef<void()> body) noexcept {
  try {
    // No thread may be inside a kernel while the libraries that it uses are unloaded.
    static Engine& engine = Engine::Get();
    [[maybe_unused]] static const int kExitHandler = std::atexit([] { engine.Shutdown(); });
    body();
    return 0;
  } catch (const std::exception& error) {
    last_error = error.what();
    return -1;
  }
}

}  // namespace sennit

const char* MXGetLastError() { return sennit::last_error.c_str(); }
