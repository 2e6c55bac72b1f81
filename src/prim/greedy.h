// The greedy choices that object detectors make. They take float32 or float64, and have no
// gradient.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// How much two boxes must overlap, as intersection over union, for one to suppress the other.
struct OverlapLimit {
  double threshold;
  bool is_inclusive;  // Whether the threshold itself is enough.
};

// Takes `corners` of shape (batch, boxes, 4), best first, and two arrays of shape (batch, boxes,
// 1). Gives 1 for each candidate that no earlier survivor of its group suppresses, and 0 elsewhere.
Value Survivors(Value corners, Value groups, Value is_candidate, OverlapLimit limit);

// For scores of shape (batch, rows, columns): pairs the free row and column with the best score
// above the threshold, at most `max_pairs` times if that is positive. Ties go in row-major order.
// Gives the int64 partners of the rows and of the columns, with -1 for none.
std::vector<Value> GreedyPairs(Value scores, double threshold, int64_t max_pairs);

}  // namespace sennit
