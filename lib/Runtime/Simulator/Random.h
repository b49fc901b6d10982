//===- Random.h - The simulator's choices -----------------------*- C++ -*-===//
//
// SplitMix64: a few instructions for each number, and unlike the standard
// distributions, the same sequence with every C++ library.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_SIMULATOR_RANDOM_H
#define ACCDIALECT_LIB_SIMULATOR_RANDOM_H

#include <cstdint>

namespace acc::sim {

class Random {
public:
  explicit Random(uint64_t seed) : state(seed) {}

  uint64_t next() {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// A number in [0, bound).
  uint32_t below(uint32_t bound) { return ((next() >> 32) * bound) >> 32; }

private:
  uint64_t state;
};

} // namespace acc::sim

#endif // ACCDIALECT_LIB_SIMULATOR_RANDOM_H
