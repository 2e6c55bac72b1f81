#include "prim/random.h"

#include <array>
#include <cmath>
#include <numbers>

#include "base/thread_pool.h"

namespace sennit {
namespace {

using Words = std::array<uint32_t, 4>;

// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
Words Philox(Words counter, uint64_t seed) {
  auto key0 = static_cast<uint32_t>(seed);
  auto key1 = static_cast<uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    const uint64_t first = uint64_t{0xD2511F53U} * counter[0];
    const uint64_t second = uint64_t{0xCD9E8D57U} * counter[2];
    counter = {
        static_cast<uint32_t>(second >> 32) ^ counter[1] ^ key0, static_cast<uint32_t>(second),
        static_cast<uint32_t>(first >> 32) ^ counter[3] ^ key1, static_cast<uint32_t>(first)};
  }
  return counter;
}

template <class T>
constexpr int64_t kPerBlock = sizeof(Words) / sizeof(T);

template <class T>
std::array<T, kPerBlock<T>> DrawBlock(bool normal, const RandomKey& key, uint32_t stream,
                                      uint64_t block) {
  // 42 bits number the block, 22 the node and 64 the run.
  const Words words =
      Philox({static_cast<uint32_t>(block), static_cast<uint32_t>(block >> 32) ^ (stream << 10),
              static_cast<uint32_t>(key.run), static_cast<uint32_t>(key.run >> 32)},
             key.seed);
  std::array<T, kPerBlock<T>> values;
  for (size_t i = 0; i < values.size(); ++i) {
    if constexpr (std::is_same_v<T, float>) {
      values[i] = static_cast<float>(words[i] >> 8) * 0x1p-24F;
    } else {
      values[i] =
          static_cast<double>(uint64_t{words[2 * i]} << 21 | words[2 * i + 1] >> 11) * 0x1p-53;
    }
  }
  for (size_t i = 0; normal && i < values.size(); i += 2) {  // The Box-Muller transform.
    const T radius = std::sqrt(-2 * std::log(1 - values[i]));
    const T angle = 2 * std::numbers::pi_v<T> * values[i + 1];
    values[i] = radius * std::cos(angle);
    values[i + 1] = radius * std::sin(angle);
  }
  return values;
}

}  // namespace

std::string RandomDraw::Describe() const {
  return fmt::format("{} {} stream {}",
                     distribution_ == Distribution::kNormal ? "normal" : "uniform", type_, stream_);
}

Kernel RandomDraw::PortableKernel(const Signature& signature) const {
  const int64_t size = signature.outputs[0].size();
  const bool normal = distribution_ == Distribution::kNormal;
  return WithFloatType(type_.dtype, [&]<class T>(T /*zero*/) -> Kernel {
    return {[size, normal, stream = stream_](const KernelArgs& args) {
      ParallelFor(CeilDiv(size, kPerBlock<T>), GrainFor(32), [&](int64_t begin, int64_t end) {
        for (int64_t block = begin; block < end; ++block) {
          const auto values = DrawBlock<T>(normal, args.settings.random, stream, block);
          const int64_t first = block * kPerBlock<T>;
          for (int64_t i = 0; i < kPerBlock<T> && first + i < size; ++i)
            args.Out<T>(0)[first + i] = values[i];
        }
      });
    }};
  });
}

}  // namespace sennit
