#include "base/os_libraries.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace sennit {

void* OpenLibrary(const std::string& name, Linking linking) {
  void* library =
      dlopen(name.c_str(), (linking == Linking::kLazy ? RTLD_LAZY : RTLD_NOW) |
                               (linking == Linking::kShared ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) Fail("{}", Printable(dlerror()));
  return library;
}

void* LibraryIfLoaded(const std::string& name) {
  return dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
}

void* FindInLibrary(void* library, const char* symbol) { return dlsym(library, symbol); }

std::string PathOfThisLibrary() {
  Dl_info self;
  Require(dladdr(reinterpret_cast<void*>(&PathOfThisLibrary), &self) != 0,
          "cannot locate libmxnet.so");
  return self.dli_fname;
}

std::string SourceNameOf(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  Require(name != nullptr, "cannot spell the type {}", type.name());
  return name.get();
}

}  // namespace sennit
