// Writes a Map's program as a kernel.
#include <fmt/ranges.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/environment.h"
#include "gpu/host_compiler.h"
#include "gpu/map_program.h"

namespace sennit::gpu {
namespace {

using Step = MapProgram::Step;

std::string_view TypeName(DType dtype) {
  static const auto* const names = [] {
    auto* all = new std::array<std::string, kNumDTypes>;
    for (int i = 0; i < kNumDTypes; ++i) {
      (*all)[i] = WithType(static_cast<DType>(i), [](auto zero) { return Spelling(typeid(zero)); });
    }
    return all;
  }();
  return (*names)[static_cast<int>(dtype)];
}

std::string Expression(const Step& step, size_t position) {
  const std::string_view type = TypeName(step.dtype);
  switch (step.kind) {
    case Step::Kind::kLoad: return fmt::format("in{}[k]", position);
    case Step::Kind::kNumber:
      return step.literal ? fmt::format("Convert<{}>({}.0)", type, *step.literal)
                          : fmt::format("at.Number<{}>({})", type, step.index);
    case Step::Kind::kConvert: return fmt::format("ConvertFast<{}>(v{})", type, step.operands[0]);
    case Step::Kind::kCall: break;
  }
  const std::type_info* functor = nullptr;
  fn::Visit(step.function, [&](auto f) { functor = &typeid(f); });
  return fmt::format("{}{{}}(v{})", Spelling(*functor), fmt::join(step.operands, ", v"));
}

std::string Definitions(const MapProgram& program) {
  std::string before;
  std::string each;
  std::string after;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (step.kind == Step::Kind::kLoad) {
      before += fmt::format("    const auto in{} = at.Load<{}>({}, {}U);\n", i,
                            TypeName(step.dtype), step.index, step.axes);
    }
    each += fmt::format("      const {} v{} = {};\n", TypeName(step.dtype), i, Expression(step, i));
  }
  for (size_t i = 0; i < program.results.size(); ++i) {
    const size_t result = program.results[i];
    before += fmt::format("    Pack<{}> out{}{{}};\n", TypeName(program.steps[result].dtype), i);
    each += fmt::format("      out{}[k] = v{};\n", i, result);
    after += fmt::format("    at.Store({0}, out{0});\n", i);
  }
  const MapForm& form = program.form;
  return fmt::format(
      "namespace sennit::gpu {{\n"
      "struct Generated {{\n"
      "  using Index = {};\n"
      "  static constexpr MapForm Form() {{ return {{{}, {}, {}, {}, {}, {}, {}}}; }}\n"
      "  void operator()(const MapSite<Index>& at) const {{\n"
      "{}    Across(at.width, [&](int k) {{\n{}    }});\n{}"
      "  }}\n}};\n}}\n",
      program.is_long ? "int64_t" : "int32_t", form.inputs, form.outputs, form.numbers, form.rank,
      form.width, form.straddles, form.tasks, before, each, after);
}

// Compiles at the first launch, as a card does.
decltype(Code::simulate) CompilerOf(const Code& code) {
  struct Compiled {
    std::once_flag once;
    decltype(Code::simulate) run;
  };
  return [&code, compiled = std::make_shared<Compiled>()](const void* kernel, int64_t count,
                                                          int threads, uint32_t shuffle) {
    std::call_once(compiled->once, [&] { compiled->run = CompileForHost(code); });
    compiled->run(kernel, count, threads, shuffle);
  };
}

}  // namespace

const Code& CodeOf(const MapProgram& program) {
  static const bool compiles = EnvironmentSwitch("SENNIT_SIM_COMPILE");
  static std::mutex mutex;
  static auto* const codes = new std::unordered_map<std::string, Code>;
  const std::string definitions = Definitions(program);
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = codes->try_emplace(definitions);
  Code& code = entry->second;
  if (is_new) {
    code = {.file = "map.h",
            .type = "sennit::gpu::MapKernel<sennit::gpu::Generated>",
            .definitions = definitions,
            .simulate = compiles ? CompilerOf(code) : InterpreterOf(program)};
  }
  return code;
}

}  // namespace sennit::gpu
