// RecordIO: a file of byte strings, and the index of their offsets.
//
// A record is stored as one or more parts. Each has a magic word, a word with its kind and length,
// and its bytes, padded to a multiple of 4. A record is cut wherever it holds the magic word at a
// multiple of 4, so that a reader can find the next record from any place in the file.
#pragma once

#include <string>
#include <string_view>

#include "io/files.h"

namespace sennit {

// Has no position, so any number of threads and forked processes can share one.
class RecordReader {
 public:
  explicit RecordReader(std::string path);

  const std::string& path() const { return path_; }
  uint64_t size() const { return file_.size(); }

  // These return the offset of the record after the one at `offset`; `size` after the last.
  uint64_t Read(uint64_t offset, std::string& record) const { return Walk(offset, &record); }
  uint64_t Skip(uint64_t offset) const { return Walk(offset, nullptr); }

  // The first record that starts from `begin` to before `end`; `size` if there is none.
  uint64_t FindRecord(uint64_t begin, uint64_t end) const;

  // Names a record in an error.
  std::string Describe(uint64_t offset) const;

 private:
  uint64_t Walk(uint64_t offset, std::string* record) const;

  std::string path_;
  InputFile file_;
};

class RecordWriter {
 public:
  explicit RecordWriter(const std::string& path);

  // Returns the record's offset.
  uint64_t Write(std::string_view record);
  uint64_t position() const { return position_; }
  void Close();

 private:
  std::string subject_;
  OutputFile file_;
  int64_t process_;
  uint64_t position_ = 0;
  bool is_torn_ = false;  // A write failed, perhaps halfway.
};

// Calls `use(key, offset)` for each line of an .idx file.
void ReadRecordIndex(const std::string& path, FunctionRef<void(std::string_view, uint64_t)> use);

}  // namespace sennit
