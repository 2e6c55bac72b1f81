// Symbol JSON, through the settings of its operators, inference and lowering.
#include <algorithm>

#include "base/numpy_shapes.h"
#include "parsers.h"
#include "symbol/inference.h"
#include "symbol/json.h"

namespace sennit::fuzz {
namespace {

void CheckSizes(const PartialShape& shape) {
  if (shape.Ranked() == nullptr) return;
  Expect(shape.Ranked()->size() <= kMaxRank, "an inferred rank is within the limit");
  for (const PartialSize& size : *shape.Ranked())
    Expect(size.value_or(0) >= 0, "no inferred size is negative");
}

void InferAndLower(const NumberedSymbol& symbol) {
  const size_t count = symbol.inputs().size();
  const auto shapes = InferShapes(symbol, std::vector<PartialShape>(count));
  std::ranges::for_each(shapes, CheckSizes);
  const auto types = CompleteTypes(symbol, std::vector<PartialType>(count));
  std::vector<Type> inputs;
  for (const NumberedSymbol::Input& input : symbol.inputs()) {
    const std::optional<Shape> shape = shapes[input.value].Complete();
    if (!shape) return;
    inputs.push_back({*types[input.value], ToDims(*shape)});
  }
  Lower(symbol, inputs, /*training=*/symbol.nodes().size() % 2 == 0);
}

}  // namespace

bool FeedSymbol(std::string_view text) {
  const NumpyShapeScope scope(text.find("is_np_shape") != text.npos);
  return Accepts(text, [&] {
    const NumberedSymbol symbol(FromJson(text));
    if (symbol.num_values() > 1000) return;  // It would take long, through the same code.
    for (const Symbol::Entry& output : symbol.symbol().outputs()) output.Name();
    InferAndLower(symbol);
    const std::string saved = ToJson(symbol.symbol());
    Expect(Accepts(saved, [&] { FromJson(saved); }), "what was saved can be loaded");
  });
}

}  // namespace sennit::fuzz
