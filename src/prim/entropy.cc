#include "prim/entropy.h"

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "prim/divergence.h"

namespace sennit {

Kernel ThresholdSearch::PortableKernel(const Signature& signature) const {
  const int64_t bins = signature.inputs[0].size();
  const int64_t cuts = CountCuts(bins);
  const auto run = [bins, cuts, levels = levels_](const KernelArgs& args) {
    auto* const divergences = reinterpret_cast<double*>(args.scratch);
    ParallelFor(cuts, GrainFor(bins), [&](int64_t begin, int64_t end) {
      for (int64_t cut = begin; cut < end; ++cut)
        divergences[cut] = Divergence(args.In<float>(0), bins, cut, levels);
    });
    ChooseCut(divergences, cuts, args.In<float>(1), bins, args.Out<float>(0), args.Out<float>(1));
  };
  return {run, CheckedSize(cuts * sizeof(double))};
}

std::vector<Value> BestThreshold(Value counts, Value edges, int64_t levels) {
  const int64_t bins = Product(counts.shape()).value();
  Require(bins % 2 == 1 && bins >= levels,
          "the histogram needs an odd number of bins, and at least {}, not {}", levels, bins);
  Require(MayEqual(Product(edges.shape()), bins + 1), "{} bins have {} edges, not {}", bins,
          bins + 1, Product(edges.shape()));
  return counts.builder().ApplyAll(std::make_shared<ThresholdSearch>(levels), {{counts, edges}});
}

}  // namespace sennit
