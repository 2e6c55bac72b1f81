// A graph for one device, with the plans and derivatives that have been asked of it.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "compile/differentiate.h"
#include "compile/plan.h"
#include "symbol/symbol.h"

namespace sennit {

class Derivative;

// Eager operators, CachedOp, Executor and the predictor all run these. They are thread-safe.
class Program : public std::enable_shared_from_this<Program> {
 public:
  // Expresses one run by public operators, on the given inputs.
  using Source = std::function<Symbol(const std::string& name, const std::vector<Symbol>& inputs,
                                      const RunSettings& settings)>;

  // From a freshly lowered graph. `name` is for errors, and `parameters` is as for a Plan.
  static std::shared_ptr<const Program> Compile(std::string name, const Graph& graph,
                                                Context context, std::vector<bool> parameters,
                                                Source source = {});

  Program(std::string name, Graph graph, Context context, std::vector<bool> parameters = {},
          Slab slab = {});

  const std::string& name() const { return name_; }
  Context context() const { return context_; }
  const Source& source() const { return source_; }  // Empty for a derived program.
  const Graph& graph() const { return graph_; }
  const std::vector<ArraySpec>& outputs() const { return outputs_; }
  // Whether its last input is a Slab, which it destroys.
  bool takes_slab() const { return !slab_.parts.empty(); }
  bool is_random() const { return is_random_; }

  // The references last as long as the program.
  const Plan& PlanFor(const Aliasing& aliasing) const;
  // `wanted` has a flag for each input.
  const Derivative& DerivativeFor(const std::vector<bool>& wanted) const;

 private:
  std::string name_;
  Source source_;
  Graph graph_;
  Context context_;
  std::vector<bool> parameters_;
  Slab slab_;
  std::vector<ArraySpec> outputs_;
  bool is_random_;

  mutable std::mutex mutex_;
  mutable std::list<std::pair<Aliasing, Plan>> plans_;
  mutable std::map<std::vector<bool>, std::shared_ptr<const Derivative>> derivatives_;
};

// The two halves of a program that is being recorded.
class Derivative {
 public:
  // An input or an output of the forward program.
  using Saved = Location;

  struct Backward {
    // Takes the saved values that are listed here, then the cotangents, then any slab.
    std::shared_ptr<const Program> program;
    std::vector<size_t> saved;
    std::vector<size_t> inputs;  // For each of its outputs, the input whose gradient that is.
  };

  Derivative(const Program& program, std::vector<bool> wanted);

  // The program, with further outputs that exist only to be saved.
  const Program& forward() const { return *forward_; }
  const std::vector<Saved>& saved() const { return saved_; }
  bool IsAfterLoss(size_t output) const {
    return output < is_after_loss_.size() && is_after_loss_[output];
  }

  // Allocates the large ones among those further outputs in one slab. Null if there is none.
  NDArray ProvideSlab(std::span<NDArray> outputs) const;

  // `seeded` says which outputs of the forward program have cotangents.
  const Backward& BackwardFor(const std::vector<bool>& seeded, bool takes_slab = false) const;

 private:
  void LayOutSlab(size_t first_saved_output);

  std::vector<bool> wanted_;
  Keeping keeping_;
  std::vector<bool> is_after_loss_;
  std::shared_ptr<const Program> forward_;
  std::vector<Saved> saved_;
  Slab slab_;
  std::vector<size_t> slab_outputs_;  // By part.

  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::vector<bool>, bool>, Backward> backwards_;
};

}  // namespace sennit
