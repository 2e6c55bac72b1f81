// Shared libraries, which stay loaded once they are. A handle is the same for the same library.
#pragma once

#include <string>
#include <typeinfo>

namespace sennit {

enum class Linking {
  kPrivate,  // Fails unless all that the library needs can be found.
  kLazy,     // Likewise private, but a missing function fails only when it is called.
  kShared,   // Libraries that are loaded later can use its symbols.
};

// Throws the system's reason, which names the file.
void* OpenLibrary(const std::string& name, Linking linking = Linking::kPrivate);

// Each is null if there is none.
void* LibraryIfLoaded(const std::string& name);
void* FindInLibrary(void* library, const char* symbol);

// The path of the file that holds this code.
std::string PathOfThisLibrary();

// As source code would spell it.
std::string SourceNameOf(const std::type_info& type);

}  // namespace sennit
