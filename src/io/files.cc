#include "io/files.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/os_files.h"

namespace sennit {
namespace {

namespace fs = std::filesystem;
using Kind = FileStatus::Kind;
using Mode = Descriptor::Mode;

void RequireUsable(const std::string& path) {
  Require(path.find('\0') == std::string::npos, "a path cannot contain a null character");
}

}  // namespace

InputFile::InputFile(const std::string& path) {
  RequireUsable(path);
  file_ = std::make_unique<Descriptor>(path, Mode::kRead);
  const FileStatus status = file_->Status();
  Require(status.kind != Kind::kFolder, "it is a directory");
  Require(status.kind != Kind::kDevice, "it is a device");
  size_ = status.size;
  if (status.kind != Kind::kRegular || size_ == 0) {  // Files in /proc claim to be empty.
    buffered_ = std::exchange(file_, nullptr)->ReadToEnd();
    size_ = buffered_.size();
  }
}

InputFile::~InputFile() = default;

void InputFile::ReadAt(uint64_t offset, std::span<std::byte> bytes) const {
  if (file_) {
    file_->ReadAt(offset, bytes);
  } else {
    buffered_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(), offset);
  }
}

OutputFile::OutputFile(const std::string& path) {
  RequireUsable(path);
  file_ = std::make_unique<Descriptor>(path, Mode::kCreateOrEmpty);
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
    if (LinksToDescriptors(FolderOf(path))) return std::nullopt;
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void WriteDirectly(const fs::path& path, FunctionRef<void(ByteSink)> produce) {
  Descriptor file(path, Mode::kEmpty);
  try {
    produce([&](std::string_view bytes) { file.Write(bytes); });
    file.Flush();
  } catch (const std::exception&) {
    file.TryToEmpty();  // Half a file would be worse than an empty one.
    throw;
  }
  file.Close();
}

void CopyContents(const Descriptor& file, ByteSink sink) {
  std::string part;
  for (uint64_t at = 0, size = file.Status().size; at < size; at += part.size()) {
    part.resize(std::min<uint64_t>(size - at, 1 << 20));
    file.ReadAt(at, std::as_writable_bytes(std::span(part)));
    sink(part);
  }
}

// Where it can be, the file is named only once it is whole. A killed process then leaves nothing.
void WriteDraft(const fs::path& draft, const std::optional<FileStatus>& old,
                FunctionRef<void(ByteSink)> produce) {
  const uint32_t permissions = old ? old->permissions : 0666;
  const auto fill = [&](const Descriptor& file, FunctionRef<void(ByteSink)> contents) {
    if (old) file.TryToCopyOwnership(*old);
    contents([&](std::string_view bytes) { file.Write(bytes); });
    file.Flush();
  };
  const auto write_named = [&](FunctionRef<void(ByteSink)> contents) {
    Descriptor file = About("cannot create a file in its folder",
                            [&] { return Descriptor(draft, Mode::kCreate, permissions); });
    fill(file, contents);
    file.Close();
  };
  std::optional<Descriptor> unnamed;
  try {
    unnamed.emplace(draft.parent_path(), Mode::kCreateUnnamed, permissions);
  } catch (const Error&) {
    return write_named(produce);
  }
  fill(*unnamed, produce);
  if (!unnamed->TryToName(draft)) write_named([&](ByteSink sink) { CopyContents(*unnamed, sink); });
  unnamed->Close();
}

void Replace(const fs::path& path, const std::optional<FileStatus>& old,
             FunctionRef<void(ByteSink)> produce) {
  // Renaming asks the folder's permission alone, and would overwrite a read-only file.
  if (old) RequireWritable(path);
  const fs::path folder = fs::absolute(FolderOf(path));  // Another thread may change directory.
  std::random_device random;
  const fs::path draft = folder / fmt::format(".sennit-{:08x}{:08x}.tmp", random(), random());
  try {
    WriteDraft(draft, old, produce);
    RenameOver(draft, folder / path.filename());
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
  TryToFlushFolder(folder);  // Without it, a crash still leaves one whole file.
}

}  // namespace

void WriteAtomically(const std::string& path, std::string_view bytes) {
  WriteAtomically(path, [&](ByteSink sink) { sink(bytes); });
}

void WriteAtomically(const std::string& path, FunctionRef<void(ByteSink)> produce) {
  About(fmt::format("cannot write '{}'", Printable(path)), [&] {
    RequireUsable(path);
    Require(fs::path(path).has_filename(), "the path does not end in a file name");
    const std::optional<FileStatus> old = StatusOf(path);
    const bool replaceable = !old || (old->kind == Kind::kRegular && old->size > 0);
    if (const auto target = replaceable ? FollowLinks(path) : std::nullopt) {
      Replace(*target, old, produce);
    } else {
      WriteDirectly(path, produce);
    }
  });
}

}  // namespace sennit
