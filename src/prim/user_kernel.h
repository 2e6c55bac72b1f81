// A kernel that the user has written in CUDA C++. It is started on its own, never in a graph.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "prim/primitive.h"

namespace sennit {

struct UserSource {
  std::string text;
  std::vector<std::string> options;  // For NVRTC.
  std::vector<std::string> exports;  // The kernels that are not extern "C".

  auto operator<=>(const UserSource&) const = default;
};

// Its inputs are the arrays among the arguments, which it may also write. It has no outputs.
struct UserKernel final : FlatPrimitive {
  std::string Describe() const override { return fmt::format("the kernel '{}'", name); }
  std::vector<Type> Infer(std::span<const Type> /*inputs*/) const override { return {}; }

  // Throws unless the kernel's parameters, which have these sizes, fit the arguments.
  void RequireParameters(std::span<const size_t> sizes) const {
    Require(sizes.size() == scalars.size(), "it has {} parameters, but its signature names {}",
            sizes.size(), scalars.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      const size_t given = scalars[i].empty() ? sizeof(void*) : scalars[i].size();
      Require(sizes[i] == given, "parameter {} has {} bytes, but {} in its signature", i, sizes[i],
              given);
    }
  }

  // The bytes of each argument.
  std::vector<std::string> Arguments(const KernelArgs& args) const {
    std::vector<std::string> all = scalars;
    const auto* array = args.inputs.data();
    for (std::string& argument : all) {
      if (argument.empty()) argument.assign(reinterpret_cast<const char*>(array++), sizeof(void*));
    }
    return all;
  }

  UserSource source;
  std::string name;
  std::vector<std::string> scalars;  // For each argument its bytes, or nothing if it is an array.
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
};

}  // namespace sennit
