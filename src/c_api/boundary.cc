#include "c_api/boundary.h"

#include <mxnet/c_api/base.h>

#include <cstdio>
#include <cstdlib>
#include <new>

#include "base/numpy_shapes.h"
#include "c_api/handles.h"
#include "engine/engine.h"
#include "engine/profiler.h"

namespace sennit::c_api {
namespace {

constexpr const char* kOutOfMemory = "out of memory";
thread_local const char* last_error = "";

void KeepError(const char* message) noexcept {
  try {
    thread_local auto& text = NewForThisThread<std::string>();
    last_error = text.assign(message).c_str();
  } catch (const std::bad_alloc&) {
    last_error = kOutOfMemory;
  }
}

bool Start() {
  // No thread may be inside a kernel while the libraries that it uses are unloaded.
  static Engine& engine = Engine::Get();
  profiler::ReadEnvironment();
  return std::atexit([] { engine.Shutdown(); }) == 0;
}

}  // namespace

std::atomic<bool> numpy_shapes_everywhere = false;

int Guarded(FunctionRef<void()> body) noexcept {
  try {
    [[maybe_unused]] static const bool kStarted = Start();
    std::optional<NumpyShapeScope> numpy_shapes;
    if (numpy_shapes_everywhere) numpy_shapes.emplace(true);
    ObjectsInUse in_use;  // NOLINT(misc-const-correctness): FindObject adds to it
    body();
    return 0;
  } catch (const std::bad_alloc&) {
    last_error = kOutOfMemory;
  } catch (const std::exception& error) {
    KeepError(error.what());
  } catch (...) {
    KeepError("the call was interrupted by an exception of another language");
  }
  return -1;
}

void Warn(std::string_view message) { fmt::print(stderr, "sennit: {}\n", Printable(message)); }

void RequireNotNull(const void* pointer, std::string_view name) {
  Require(pointer != nullptr, "{} is null", name);
}

std::vector<std::string> TextsAt(const char* const* texts, int64_t count, std::string_view name) {
  std::vector<std::string> copies;
  for (const char* text : ListAt(texts, count, name)) {
    Require(text != nullptr, "item {} of {} is null", copies.size(), name);
    copies.emplace_back(text);
  }
  return copies;
}

Attributes SettingsAt(int64_t count, const char* const* keys, const char* const* values) {
  const std::vector<std::string> names = TEXTS(keys, count);
  const std::vector<std::string> texts = TEXTS(values, count);
  Attributes settings;
  for (size_t i = 0; i < names.size(); ++i) settings[names[i]] = texts[i];
  return settings;
}

const char** TextList::Keep(std::vector<std::string> texts) {
  texts_ = std::move(texts);
  pointers_.clear();
  for (const std::string& text : texts_) pointers_.push_back(text.c_str());
  return data();
}

}  // namespace sennit::c_api

const char* MXGetLastError() { return sennit::c_api::last_error; }
const char* NNGetLastError() { return MXGetLastError(); }
