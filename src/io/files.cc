#include "io/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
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

void RequireUsable(const std::string& path) {
  Require(path.find('\0') == std::string::npos, "a path cannot contain a null character");
}

}  // namespace

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, mode_t mode = 0)
      : number_(Checked([&] { return open(path.c_str(), flags | O_CLOEXEC, mode); })) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  std::string ReadToEnd() const {
    std::string contents;
    std::array<char, 16384> part;
    while (const auto count = Checked([&] { return read(number_, part.data(), part.size()); })) {
      contents.append(part.data(), count);
    }
    return contents;
  }

  void Write(std::string_view bytes) const {
    while (!bytes.empty()) {
      bytes.remove_prefix(Checked([&] { return write(number_, bytes.data(), bytes.size()); }));
    }
  }

  // Some file systems tell of a full disk only here. Pipes and devices have nothing to flush.
  void Flush() const {
    Checked([&] { return fsync(number_) != 0 && errno != EINVAL && errno != ENOTSUP ? -1 : 0; });
  }

  void Close() {
    Checked([&] { return close(std::exchange(number_, -1)) != 0 && errno != EINTR ? -1 : 0; });
  }

 private:
  int number_;
};

InputFile::InputFile(const std::string& path) {
  RequireUsable(path);
  file_ = std::make_unique<Descriptor>(path, O_RDONLY);
  struct stat status{};
  Checked([&] { return fstat(file_->number(), &status); });
  Require(!S_ISDIR(status.st_mode), "it is a directory");
  Require(!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode), "it is a device");
  size_ = status.st_size;
  if (!S_ISREG(status.st_mode) || size_ == 0) {  // Files in /proc claim to be empty.
    buffered_ = std::exchange(file_, nullptr)->ReadToEnd();
    size_ = buffered_.size();
  }
}

InputFile::~InputFile() = default;

void InputFile::ReadAt(uint64_t offset, std::span<std::byte> bytes) const {
  if (!file_) {
    buffered_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(), offset);
    return;
  }
  while (!bytes.empty()) {
    const auto count = Checked([&] {
      return pread(file_->number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    Require(count > 0, "it became shorter while it was being read");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

OutputFile::OutputFile(const std::string& path) {
  RequireUsable(path);
  file_ = std::make_unique<Descriptor>(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
}

OutputFile::~OutputFile() = default;

void OutputFile::Append(std::string_view bytes) const { file_->Write(bytes); }

void OutputFile::Close() { file_->Close(); }

std::string ReadFile(const std::string& path) {
  return About(fmt::format("cannot read '{}'", Printable(path)), [&] {
    const InputFile file(path);
    std::string contents(file.size(), '\0');
    file.ReadAt(0, std::as_writable_bytes(std::span(contents)));
    return contents;
  });
}

namespace {

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// The name at the end of a chain of links, which need not exist. There is none if the chain
// passes through /proc, whose links stand for open descriptors.
std::optional<fs::path> FollowLinks(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; fs::is_symlink(path); ++links) {
    Require(links < kMaxLinks, "its symbolic links form a loop");
    struct statfs system{};
    if (statfs(FolderOf(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
      return std::nullopt;
    }
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void WriteDirectly(const fs::path& path, FunctionRef<void(ByteSink)> produce) {
  Descriptor file(path, O_WRONLY | O_TRUNC);
  try {
    produce([&](std::string_view bytes) { file.Write(bytes); });
    file.Flush();
  } catch (const std::exception&) {
    std::ignore = ftruncate(file.number(), 0);  // Half a file would be worse than an empty one.
    throw;
  }
  file.Close();
}

// As much as the file system and the user's rights allow.
void CopyOwnership(const struct stat& old, const Descriptor& file) {
  if (fchown(file.number(), old.st_uid, old.st_gid) != 0) {
    std::ignore = fchown(file.number(), static_cast<uid_t>(-1), old.st_gid);
  }
  fchmod(file.number(), old.st_mode & ACCESSPERMS);
}

void Replace(const fs::path& path, const std::optional<struct stat>& old,
             FunctionRef<void(ByteSink)> produce) {
  // Renaming asks the folder's permission alone, and would overwrite a read-only file.
  if (old) Checked([&] { return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS); });
  const fs::path folder = fs::absolute(FolderOf(path));  // Another thread may change directory.
  std::random_device random;
  const fs::path draft = folder / fmt::format(".sennit-{:08x}{:08x}.tmp", random(), random());
  Descriptor file = About("cannot create a file in its folder", [&] {
    return Descriptor(draft, O_WRONLY | O_CREAT | O_EXCL, old ? old->st_mode & ACCESSPERMS : 0666);
  });
  try {
    if (old) CopyOwnership(*old, file);
    produce([&](std::string_view bytes) { file.Write(bytes); });
    file.Flush();
    file.Close();
    Checked([&] { return rename(draft.c_str(), (folder / path.filename()).c_str()); });
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  try {
    Descriptor(folder, O_RDONLY | O_DIRECTORY).Flush();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a crash still leaves one whole file
  }
}

}  // namespace

void WriteAtomically(const std::string& path, std::string_view bytes) {
  WriteAtomically(path, [&](ByteSink sink) { sink(bytes); });
}

void WriteAtomically(const std::string& path, FunctionRef<void(ByteSink)> produce) {
  About(fmt::format("cannot write '{}'", Printable(path)), [&] {
    RequireUsable(path);
    Require(fs::path(path).has_filename(), "the path does not end in a file name");
    std::optional<struct stat> old(std::in_place);
    Checked([&] {
      if (stat(path.c_str(), &*old) == 0) return 0;
      if (errno != ENOENT) return -1;
      old.reset();
      return 0;
    });
    const bool replaceable = !old || (S_ISREG(old->st_mode) && old->st_size > 0);
    if (const auto target = replaceable ? FollowLinks(path) : std::nullopt) {
      Replace(*target, old, produce);
    } else {
      WriteDirectly(path, produce);
    }
  });
}

}  // namespace sennit
