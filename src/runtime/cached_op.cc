#include "runtime/cached_op.h"

#include "symbol/inference.h"

namespace sennit {

std::shared_ptr<const Program> CachedOp::Compile(TensorRefs inputs, Context context,
                                                 bool training) {
  constexpr const char* kName = "a graph";
  Require(inputs.size() == symbol_.inputs().size(), "the graph takes {} inputs, not {}",
          symbol_.inputs().size(), inputs.size());
  context = ContextOfCall(kName, inputs, context);
  ProgramKey key;
  key.AddCall(inputs, context, training);
  return programs_.Get(key, [&] {
    std::vector<bool> parameters;
    for (const NumberedSymbol::Input& input : symbol_.inputs())
      parameters.push_back(input.is_parameter);
    return Program::Compile(kName, Lower(symbol_, TypesOf(inputs), training), context,
                            std::move(parameters));
  });
}

}  // namespace sennit
