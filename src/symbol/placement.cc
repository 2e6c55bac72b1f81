#include "symbol/placement.h"

namespace sennit {

std::vector<Context> Place(const NumberedSymbol& symbol, const DeviceGroups& groups,
                           Context usual) {
  std::vector<std::optional<Context>> places;
  for (const auto& node : symbol.nodes()) {
    const auto group = groups.find(node->Attribute("ctx_group").value_or(""));
    std::optional<Context> place;
    if (group != groups.end()) place = group->second;
    for (size_t i = 0; !place && i < node->inputs.size(); ++i)
      place = places[symbol.PositionOf(*node->inputs[i].node)];
    places.push_back(place);
  }
  std::vector<Context> contexts(places.size());
  for (size_t position = places.size(); position-- > 0;) {
    contexts[position] = places[position].value_or(usual);
    for (const Symbol::Entry& input : symbol.nodes()[position]->inputs) {
      std::optional<Context>& place = places[symbol.PositionOf(*input.node)];
      if (!place) place = places[position];
    }
  }
  return contexts;
}

}  // namespace sennit
