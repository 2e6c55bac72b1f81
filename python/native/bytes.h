// Python's bytes and buffers, as C++ sees them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "interpreter.h"
#include "ops/attributes.h"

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

inline nb::bytes BytesObject(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

// Settings whose values are bytes, since a path among them need not be text.
inline Attributes SettingsIn(const nb::dict& given) {
  Attributes settings;
  for (const auto& [key, text] : given)
    settings[nb::str(key).c_str()] = BorrowedBytes(text, PyBUF_SIMPLE).text();
  return settings;
}

}  // namespace sennit::python
