// Frees graphs whose nodes own their inputs.
#pragma once

#include <utility>
#include <vector>

namespace sennit {

// For a node's destructor. Drops `entries`, and every node that only they keep alive, with no
// recursion and no allocation. An entry has a shared pointer `node`, whose own entries are
// `inputs`.
template <class Entry, class Node>
void TearDown(std::vector<Entry>& entries, std::vector<Entry> Node::* inputs) noexcept {
  while (!entries.empty()) {
    auto node = std::move(entries.back().node);
    entries.pop_back();
    if (node.use_count() != 1 || ((*node).*inputs).empty()) continue;
    std::vector<Entry>& own = (*node).*inputs;
    if (!entries.empty()) {
      // The node takes the waiting entries in exchange for its own, and waits behind those. The
      // entry that it displaces gets the place that has just become free.
      entries.push_back(std::move(own.front()));
      own.front().node = std::move(node);
    }
    entries.swap(own);
  }
}

}  // namespace sennit
