// A shared library that was built for MXNet 1.9.1's extension interface, in its version 11.
//
// The library exports one C function for each kind of call. Each takes the operator's own C++
// function, which is opaque here, and returns 0 if that fails.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "array/ndarray.h"
#include "ops/attributes.h"

namespace sennit::extension {

// An operator's functions for the CPU. Those that it lacks are null.
struct Definition {
  std::string name;
  bool is_subgraph = false;
  void* forward = nullptr;
  void* backward = nullptr;
  void* create_state = nullptr;  // The state then has the two passes.
  void* count_arrays = nullptr;
  void* infer_types = nullptr;
  void* infer_storage = nullptr;
  void* infer_shapes = nullptr;
  void* list_mutated = nullptr;
};

// Its calls throw with the messages that the library has left. It is never unloaded.
class Library {
 public:
  // Checks the version and initializes the library, of which `handle` is OpenLibrary's.
  explicit Library(void* handle);

  std::vector<Definition> Operators() const;
  int CountPassesAndPartitioners() const;

  // Of inputs, and of outputs.
  std::pair<size_t, size_t> CountArrays(const Definition& op, const Attributes& settings) const;
  std::vector<int> MutatedInputs(const Definition& op, const Attributes& settings) const;

  // These complete the inputs' facts and give the outputs'. An unknown one is -1, or has no axes.
  void InferNumbers(const char* entry, void* function, const Attributes& settings,
                    std::vector<int>& inputs, std::vector<int>& outputs) const;
  void InferShapes(const Definition& op, const Attributes& settings, std::vector<Shape>& inputs,
                   std::vector<Shape>& outputs) const;

  std::shared_ptr<void> NewState(const Definition& op, const Attributes& settings,
                                 std::span<const NDArray> inputs) const;
  // For a task that holds the arrays, which are dense and on the host. `state` may be null.
  void Compute(const Definition& op, const Attributes& settings, void* state, bool is_forward,
               std::span<const NDArray> inputs, std::span<const NDArray> outputs,
               uint64_t seed) const;

 private:
  template <class Result = int, class... Arguments>
  Result Call(const char* entry, Arguments... arguments) const;
  void Check(int status, std::string_view step) const;

  void* handle_;
  mutable std::mutex mutex_;
  mutable int messages_seen_ = 0;
};

}  // namespace sennit::extension
