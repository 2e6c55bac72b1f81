#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <future>

#include "io/files.h"
#include "support.h"

namespace sennit {
namespace {

namespace fs = std::filesystem;

struct Fixture {
  Fixture() { WriteAtomically(path, "old"); }

  testing::TemporaryFolder folder;
  std::string path = folder / "file";
};

bool WriteFails(const std::string& path, std::string_view bytes, std::string_view reason) {
  try {
    WriteAtomically(path, bytes);
  } catch (const Error& error) {
    return error.what() == fmt::format("cannot write '{}': {}", path, reason);
  }
  return false;
}

TEST_CASE_FIXTURE(Fixture, "a file is replaced only once the new one is complete") {
  WriteAtomically(path, [&](ByteSink sink) {
    sink(std::string_view("a\0", 2));
    sink("b");
    CHECK(ReadFile(path) == "old");
  });
  CHECK(ReadFile(path) == std::string("a\0b", 3));
  CHECK(folder.CountEntries() == 1);
  WriteAtomically(folder / std::string(255, 'n'), "longest name");
  CHECK(ReadFile(folder / std::string(255, 'n')) == "longest name");
}

TEST_CASE_FIXTURE(Fixture, "an exception leaves the old file, and nothing else") {
  const auto fail_midway = [](ByteSink sink) {
    sink("half");
    Fail("the producer failed");
  };
  CHECK_FAILS(WriteAtomically(path, fail_midway), "the producer failed");
  CHECK_FAILS(WriteAtomically(folder / "new", fail_midway), "the producer failed");
  CHECK(ReadFile(path) == "old");
  CHECK(folder.CountEntries() == 1);
  WriteAtomically(path, "");
  CHECK_FAILS(WriteAtomically(path, fail_midway), "the producer failed");
  CHECK(ReadFile(path).empty());
}

TEST_CASE_FIXTURE(Fixture, "running out of room leaves the old file") {
  CHECK(testing::HoldsInChild([&] {
    const rlimit limit{1000, 1000};
    std::signal(SIGXFSZ, SIG_IGN);
    return setrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           WriteFails(path, std::string(5000, 'x'), "File too large");
  }));
  CHECK(ReadFile(path) == "old");
  CHECK(folder.CountEntries() == 1);
}

TEST_CASE_FIXTURE(Fixture, "a crash leaves the old file") {
  CHECK(testing::HoldsInChild([&] {
    WriteAtomically(path, [](ByteSink sink) {
      sink("half");
      _exit(0);
    });
    return false;
  }));
  CHECK(ReadFile(path) == "old");
}

TEST_CASE_FIXTURE(Fixture, "permissions are kept, or come from the umask") {
  const mode_t mask = umask(027);
  fs::permissions(path, fs::perms{0604});
  WriteAtomically(path, "new");
  WriteAtomically(folder / "fresh", "new");
  umask(mask);
  CHECK(fs::status(path).permissions() == fs::perms{0604});
  CHECK(fs::status(folder / "fresh").permissions() == fs::perms{0640});
}

TEST_CASE_FIXTURE(Fixture, "a read-only file is not replaced") {
  fs::permissions(folder.path(), fs::perms::all);
  fs::permissions(path, fs::perms{0444});
  CHECK(testing::HoldsInChild([&] {
    constexpr uid_t kNobody = 65534;  // Permissions do not bind root.
    return (geteuid() != 0 || seteuid(kNobody) == 0) &&
           WriteFails(path, "new", "Permission denied");
  }));
  CHECK(ReadFile(path) == "old");
}

TEST_CASE_FIXTURE(Fixture, "links are followed and stay links") {
  fs::create_directory(folder / "sub");
  fs::create_symlink("../file", folder / "sub/link");
  fs::create_symlink(folder / "sub/link", folder / "outer");
  WriteAtomically(folder / "outer", "new");
  CHECK(ReadFile(path) == "new");
  CHECK(fs::is_symlink(folder / "outer"));
  CHECK(fs::is_symlink(folder / "sub/link"));

  fs::create_symlink("later", folder / "dangling");
  WriteAtomically(folder / "dangling", "made");
  CHECK(ReadFile(folder / "later") == "made");

  fs::create_symlink("loop", folder / "loop");
  CHECK_FAILS(WriteAtomically(folder / "loop", "x"), "symbolic links");
}

TEST_CASE_FIXTURE(Fixture, "a pipe is written and read as a stream") {
  const std::string pipe = folder / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const std::string bytes(300000, 'p');
  auto reader = std::async(std::launch::async, ReadFile, pipe);
  WriteAtomically(pipe, bytes);
  CHECK(reader.get() == bytes);
  CHECK(fs::is_fifo(pipe));
}

TEST_CASE_FIXTURE(Fixture, "a temporary file can be read through its creator's descriptor") {
  std::string name = folder / "XXXXXX";
  const int descriptor = mkstemp(name.data());
  const std::string alias = fmt::format("/proc/self/fd/{}", descriptor);
  WriteAtomically(name, "by name");
  CHECK(ReadFile(alias) == "by name");
  fs::remove(name);
  WriteAtomically(alias, "alias");
  CHECK(ReadFile(alias) == "alias");
  close(descriptor);
}

TEST_CASE_FIXTURE(Fixture, "errors name the file and the reason") {
  CHECK_FAILS(ReadFile(folder / "absent"), "absent': No such file");
  CHECK_FAILS(ReadFile(folder.path()), "it is a directory");
  CHECK_FAILS(ReadFile(path + std::string("\0x", 2)), "null character");
  CHECK_FAILS(WriteAtomically(path + std::string("\0x", 2), ""), "null character");
  CHECK_FAILS(WriteAtomically(folder / "absent/file", ""), "in its folder: No such file");
  CHECK_FAILS(WriteAtomically(folder.path(), ""), "Is a directory");
  CHECK_FAILS(WriteAtomically("", ""), "file name");
}

}  // namespace
}  // namespace sennit
