// What the C++ tests share.
#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/error.h"

#define CHECK_FAILS(expression, text) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(text), sennit::Error)

namespace sennit::testing {

// Sanitizers do not support the child of a threaded process: ThreadSanitizer ends it when it starts
// a thread, and AddressSanitizer can leave it a locked allocator. The plain build covers that part.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
inline constexpr bool kChildMayStartThreads = false;
#elif defined(__has_feature)
inline constexpr bool kChildMayStartThreads =
    !__has_feature(thread_sanitizer) && !__has_feature(address_sanitizer);
#else
inline constexpr bool kChildMayStartThreads = true;
#endif

// Whether `body` returns true in a forked child. A child that hangs is ended after a minute.
template <class Body>
bool HoldsInChild(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(body() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "sennit-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  auto CountEntries() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

 private:
  std::string path_;
};

}  // namespace sennit::testing
