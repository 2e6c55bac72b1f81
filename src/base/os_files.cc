#include "base/os_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/error.h"

namespace sennit {
namespace {

namespace fs = std::filesystem;

// Makes a system call, again if a signal interrupts it, and throws its error.
template <class Call>
auto Checked(const Call& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw Error(std::generic_category().message(errno));
  }
}

int FlagsFor(Descriptor::Mode mode) {
  using enum Descriptor::Mode;
  switch (mode) {
    case kUpdate: return O_RDWR;
    case kEmpty: return O_WRONLY | O_TRUNC;
    case kCreateOrEmpty: return O_WRONLY | O_CREAT | O_TRUNC;
    case kCreate: return O_WRONLY | O_CREAT | O_EXCL;
#ifdef O_TMPFILE
    case kCreateUnnamed: return O_RDWR | O_TMPFILE;
#else
    case kCreateUnnamed: Fail("this system has no files without names");
#endif
    default: return O_RDONLY;
  }
}

FileStatus::Kind KindOf(mode_t mode) {
  using enum FileStatus::Kind;
  if (S_ISREG(mode)) return kRegular;
  if (S_ISDIR(mode)) return kFolder;
  return S_ISCHR(mode) || S_ISBLK(mode) ? kDevice : kStream;
}

FileStatus Translated(const struct stat& status) {
  return {KindOf(status.st_mode), static_cast<uint64_t>(status.st_size), status.st_mode & 0777U,
          status.st_uid, status.st_gid};
}

}  // namespace

Descriptor::Descriptor(const fs::path& path, Mode mode, uint32_t permissions)
    : number_(
          Checked([&] { return open(path.c_str(), FlagsFor(mode) | O_CLOEXEC, permissions); })) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

FileStatus Descriptor::Status() const {
  struct stat status{};
  Checked([&] { return fstat(number_, &status); });
  return Translated(status);
}

std::string Descriptor::ReadToEnd() const {
  std::string contents;
  std::array<char, 16384> part;
  while (const auto count = Checked([&] { return read(number_, part.data(), part.size()); })) {
    contents.append(part.data(), count);
  }
  return contents;
}

void Descriptor::ReadAt(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = Checked(
        [&] { return pread(number_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    Require(count > 0, "it became shorter while it was being read");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void Descriptor::MoveTo(uint64_t offset) const {
  Checked([&] { return lseek(number_, static_cast<off_t>(offset), SEEK_SET); });
}

void Descriptor::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(Checked([&] { return write(number_, bytes.data(), bytes.size()); }));
  }
}

void Descriptor::Flush() const {
  Checked([&] { return fsync(number_) != 0 && errno != EINVAL && errno != ENOTSUP ? -1 : 0; });
}

void Descriptor::Close() {
  Checked([&] { return close(std::exchange(number_, -1)) != 0 && errno != EINTR ? -1 : 0; });
}

bool Descriptor::TryToName(const fs::path& path) const noexcept {
  std::array<char, 32> own{};
  std::snprintf(own.data(), own.size(), "/proc/self/fd/%d", number_);
  return linkat(AT_FDCWD, own.data(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void Descriptor::TryToEmpty() const noexcept { std::ignore = ftruncate(number_, 0); }

void Descriptor::TryToCopyOwnership(const FileStatus& from) const noexcept {
  if (fchown(number_, from.owner, from.group) != 0) {
    std::ignore = fchown(number_, static_cast<uid_t>(-1), from.group);
  }
  fchmod(number_, from.permissions);
}

std::optional<FileStatus> StatusOf(const fs::path& path) {
  struct stat status{};
  bool exists = true;
  Checked([&] {
    exists = stat(path.c_str(), &status) == 0;
    return exists || errno == ENOENT ? 0 : -1;
  });
  return exists ? std::optional(Translated(status)) : std::nullopt;
}

void RequireWritable(const fs::path& path) {
  Checked([&] { return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS); });
}

void RenameOver(const fs::path& from, const fs::path& to) {
  Checked([&] { return rename(from.c_str(), to.c_str()); });
}

void TryToFlushFolder(const fs::path& folder) noexcept {
  const int number = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (number < 0) return;
  fsync(number);
  close(number);
}

bool LinksToDescriptors([[maybe_unused]] const fs::path& folder) {
#ifdef __linux__
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
#else
  return false;
#endif
}

}  // namespace sennit
