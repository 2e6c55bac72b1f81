#include "gpu/launch.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <memory>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_libraries.h"
#include "gpu/gpu.h"
#include "gpu/kernels/fill.h"

namespace sennit::gpu {

namespace {

// Writes the source of each kernel that runs to the folder in SENNIT_DUMP_KERNELS.
void Dump(const Code& code) {
  static const std::optional<std::string> folder = EnvironmentText("SENNIT_DUMP_KERNELS");
  if (!folder) return;
  const std::string source = SourceOf(code);
  const std::string path = fmt::format("{}/{:016x}.cu", *folder, std::hash<std::string>()(source));
  Require(std::ifstream(path) || std::ofstream(path) << source << std::flush,
          "SENNIT_DUMP_KERNELS: cannot write {}", path);
}

}  // namespace

std::vector<const Code*>& FixedCodes() {
  static auto* const codes = new std::vector<const Code*>;
  return *codes;
}

std::string SourceOf(const Code& code) {
  return fmt::format(
      "#include \"gpu/kernels/{}\"\n{}\n"
      "extern \"C\" __global__ void __launch_bounds__(sennit::gpu::kMaxThreads)\n"
      "entry(const __grid_constant__ {} kernel, int64_t count) {{\n"
      "  sennit::gpu::RunKernel(kernel, count);\n}}\n",
      code.file, code.definitions, code.type);
}

void Launch(const Code& code, Grid grid, std::span<const std::byte> kernel) {
  Require(grid.threads == 0 || (std::has_single_bit(static_cast<unsigned>(grid.threads)) &&
                                grid.threads >= kWarp && grid.threads <= kMaxThreads),
          "{} cannot run in blocks of {} threads", code.type, grid.threads);
  Dump(code);
  if (grid.count > 0) Gpu::Current().Launch(code, grid, kernel);
}

std::string Spelling(const std::type_info& type) { return SourceNameOf(type); }

int TeamFor(int64_t items, int64_t each) {
  const int64_t threads = std::clamp<int64_t>(items / each, kWarp, kMaxThreads);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(threads)));
}

void CopyOnGpu(void* to, const void* from, size_t bytes) {
  Gpu::Current().CopyWithin(to, from, bytes);
}

void FillOnGpu(void* to, uint8_t byte, size_t bytes) {
  const auto count = static_cast<int64_t>(bytes);
  if ((reinterpret_cast<uintptr_t>(to) | bytes) % sizeof(uint32_t) == 0) {
    ForEach(count / 4, FillWords<uint32_t>{static_cast<uint32_t*>(to), byte * 0x01010101U});
  } else {
    ForEach(count, FillWords<uint8_t>{static_cast<uint8_t*>(to), byte});
  }
}

void ReadBack(void* to, const void* from, size_t bytes) {
  Gpu::Current().CopyToHost(to, from, bytes);
}

}  // namespace sennit::gpu
