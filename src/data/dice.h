#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <utility>

namespace sennit {

// Random numbers that are cheap to seed, so that each sample can have its own, and that are the
// same with every standard library. The generator is SplitMix64.
class Dice {
 public:
  Dice(std::initializer_list<uint64_t> seeds) {
    for (const uint64_t seed : seeds) state_ = Bits() ^ seed;
  }

  double Between(double low, double high) {
    return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
  }
  double Around(double center, double reach) { return Between(center - reach, center + reach); }
  bool Chance(double probability) { return Between(0, 1) < probability; }
  // From 0 to `highest`, both included.
  int64_t UpTo(int64_t highest) { return static_cast<int64_t>(Bits() % (highest + 1)); }
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Between(0, 1)));
    return radius * std::cos(Between(0, 2 * std::numbers::pi));
  }

  template <class Items>
  void Shuffle(Items& items) {
    for (auto i = static_cast<int64_t>(items.size()) - 1; i > 0; --i)
      std::swap(items[i], items[UpTo(i)]);
  }

 private:
  uint64_t Bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  uint64_t state_ = 0;
};

}  // namespace sennit
