// Python's bytes and buffers, as C++ sees them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "interpreter.h"

namespace sennit::python {

// The memory of a contiguous Python buffer.
class BorrowedBytes {
 public:
  BorrowedBytes(nb::handle owner, int flags) {
    if (PyObject_GetBuffer(owner.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  BorrowedBytes(const BorrowedBytes&) = delete;
  BorrowedBytes& operator=(const BorrowedBytes&) = delete;
  ~BorrowedBytes() { PyBuffer_Release(&view_); }

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<size_t>(view_.len)};
  }
  std::string_view text() const {
    return {static_cast<const char*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

inline std::string PathIn(const nb::bytes& path) { return {path.c_str(), path.size()}; }

}  // namespace sennit::python
