// What io/files.h needs of files beyond std::filesystem. Errors give the system's reason alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sennit {

struct FileStatus {
  enum class Kind { kRegular, kFolder, kDevice, kStream };
  Kind kind;
  uint64_t size;
  uint32_t permissions;
  uint32_t owner;
  uint32_t group;
};

// An open file, with no buffer. Programs that this one starts do not inherit it.
class Descriptor {
 public:
  enum class Mode {
    kRead,
    kUpdate,         // Reads and writes a file that exists.
    kEmpty,          // Writes a file that exists, after emptying it.
    kCreateOrEmpty,  // The same, but creates the file if need be.
    kCreate,         // Writes a file that must not exist.
    // The path is a folder. Reads and writes a file in it that has no name, and so ends with the
    // process. Not every system has those.
    kCreateUnnamed,
  };

  // A new file gets the permissions, less those that the user's mask forbids.
  Descriptor(const std::filesystem::path& path, Mode mode, uint32_t permissions = 0666);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  FileStatus Status() const;
  std::string ReadToEnd() const;
  // Fills `bytes`, and leaves the position alone.
  void ReadAt(uint64_t offset, std::span<std::byte> bytes) const;
  void MoveTo(uint64_t offset) const;
  void Write(std::string_view bytes) const;

  // Some file systems tell of a full disk only in these. Pipes and devices have nothing to flush.
  void Flush() const;
  void Close();

  // These do as much as the file system and the user's rights allow, and never fail.
  bool TryToName(const std::filesystem::path& path) const noexcept;
  void TryToEmpty() const noexcept;
  void TryToCopyOwnership(const FileStatus& from) const noexcept;

 private:
  int number_;
};

// Follows links. There is none if the file does not exist.
std::optional<FileStatus> StatusOf(const std::filesystem::path& path);

void RequireWritable(const std::filesystem::path& path);

// At one stroke, and whether or not `to` exists.
void RenameOver(const std::filesystem::path& from, const std::filesystem::path& to);

// Makes the folder's list of names survive a crash, where that can be done.
void TryToFlushFolder(const std::filesystem::path& folder) noexcept;

// Whether the folder's links stand for open descriptors, as those in /proc do.
bool LinksToDescriptors(const std::filesystem::path& folder);

}  // namespace sennit
