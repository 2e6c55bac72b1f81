#include "gpu/host_compiler.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_libraries.h"
#include "base/os_other_processes.h"
#include "device/poison.h"
#include "gpu/sources.h"

namespace sennit::gpu {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(MakePrivateFolder()) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(std::string_view name) const { return fs::path(path_) / name; }

 private:
  std::string path_;
};

void Write(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  Require(static_cast<bool>(std::ofstream(path) << text << std::flush), "cannot write {}",
          path.string());
}

void RunCompiler(const std::vector<std::string>& command, const std::string& log) {
  const std::optional<bool> succeeded = RunAndAwaitProgram(command, log);
  Require(succeeded.has_value(), "the simulator needs the compiler '{}' for this kernel",
          command[0]);
  if (*succeeded) return;
  std::ostringstream complaints;
  complaints << std::ifstream(log).rdbuf();
  Fail("the kernel does not compile:\n{}", complaints.str());
}

}  // namespace

void* CompileForHost(std::string_view source, const char* name) {
  const TemporaryFolder folder;
  const TranslationUnit unit(source);
  for (const SourceFile& file : unit.includes) {
    if (fs::path(file.name).has_parent_path()) Write(folder / file.name, file.text);
  }
  Write(folder / "kernel.cc", unit.text);
  std::vector<std::string> command = {EnvironmentText("CXX").value_or("c++"),
                                      "-std=c++20",
                                      "-fwrapv",
                                      "-shared",
                                      "-fPIC",
                                      "-fvisibility=hidden",
                                      "-I" + folder / "",
                                      "-o" + folder / "kernel.so",
                                      folder / "kernel.cc"};
  if (kCanPoison) command.emplace_back("-fsanitize=address");
  RunCompiler(command, folder / "log");
  void* const library =
      About("cannot load a compiled kernel", [&] { return OpenLibrary(folder / "kernel.so"); });
  void* const function = FindInLibrary(library, name);
  Require(function != nullptr, "cannot load a compiled kernel: undefined symbol: {}", name);
  return function;
}

decltype(Code::simulate) CompileForHost(const Code& code) {
  const std::string source = fmt::format(
      "#include \"gpu/kernels/{}\"\n{}\n"
      "extern \"C\" [[gnu::visibility(\"default\")]]\n"
      "void entry(const void* kernel, int64_t count, int threads, uint32_t shuffle) {{\n"
      "  sennit::gpu::SimulateKernel(*static_cast<const {}*>(kernel), count, threads, shuffle);\n"
      "}}\n",
      code.file, code.definitions, code.type);
  return reinterpret_cast<void (*)(const void*, int64_t, int, uint32_t)>(
      CompileForHost(source, "entry"));
}

}  // namespace sennit::gpu
