// The bounds on what Sennit reads, all far above real use. Past them, input is refused before it
// can take much time or memory. docs/limits.md lists them; none may ever be lowered.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/shape.h"  // kMaxRank, which shapes themselves need.

namespace sennit {

// Of subgraphs in a symbol's file, and of bodies and function calls in an ONNX model.
inline constexpr int kMaxNesting = 32;
// Of lists and objects. Each subgraph takes four levels.
inline constexpr int kMaxJsonDepth = 256;
// In a file, with those of its subgraphs. A node counts once for each of its outputs.
inline constexpr size_t kMaxNodes = size_t{1} << 22;
// Of one node.
inline constexpr size_t kMaxOutputs = size_t{1} << 20;
inline constexpr size_t kMaxTupleItems = size_t{1} << 20;
// The inputs that a node lacks, and for which a symbol makes variables.
inline constexpr size_t kMaxMadeInputs = 1024;
// The steps that an operator's lowering writes out, such as the terms of a polynomial.
inline constexpr int64_t kMaxUnrolledSteps = 1 << 16;
// Of a window that ONNX import has to write out, with nodes for each tap.
inline constexpr size_t kMaxTaps = 1024;
// The characters of an expression in sizes that are not known yet.
inline constexpr size_t kMaxSizeExpression = 1 << 14;

// Of all the csr arrays in a file that store nothing, not even their rows' offsets.
inline constexpr int64_t kMaxEmptyRows = int64_t{1} << 26;
inline constexpr uint32_t kMaxRecordBytes = (1U << 29) - 1;     // RecordIO's own limit.
inline constexpr uint64_t kMaxSafetensorsHeader = 100'000'000;  // That format's, in bytes.
inline constexpr size_t kMaxLineBytes = size_t{1} << 28;
inline constexpr int64_t kMaxPixels = int64_t{1} << 30;
// Each scan of a progressive image takes a few bytes, and a pass over all its pixels.
inline constexpr int kMaxJpegScans = 500;

// Throws if the text is nested beyond kMaxJsonDepth. It takes no memory, and checks nothing else.
void RequireShallowJson(std::string_view text);

}  // namespace sennit
