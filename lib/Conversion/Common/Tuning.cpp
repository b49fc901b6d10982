//===- Tuning.cpp - Overrides of the planner's table ----------------------===//

#include "AccDialect/Conversion/Plan.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
struct Knob {
  StringLiteral name;
  int Tuning::*field;
  int least, most;
  bool isPowerOfTwo;
  /// Its value under `small-tiles=1`.
  int small;
};
} // namespace

constexpr int kAny = 1 << 30;
constexpr std::array<Knob, 25> kKnobs{{
    {"map-threads", &Tuning::mapThreads, 32, 1024, true, 64},
    {"map-items", &Tuning::mapItems, 1, 128, true, 4},
    {"fold-threads", &Tuning::foldThreads, 32, 1024, true, 64},
    {"fold-items", &Tuning::foldItems, 1, 128, true, 4},
    {"fold-blocks", &Tuning::foldBlocks, 1, 4096, false, 4},
    {"scan-threads", &Tuning::scanThreads, 32, 1024, true, 64},
    {"scan-items", &Tuning::scanItems, 1, 128, true, 4},
    {"scan-blocks", &Tuning::scanBlocks, 1, 16, false, 1},
    {"scan-radix-bits", &Tuning::scanRadixBits, 1, 5, false, 2},
    {"scan-sleep", &Tuning::scanSleep, 0, 100000, false, 100},
    {"row-threads", &Tuning::rowThreads, 32, 1024, true, 64},
    {"row-items", &Tuning::rowItems, 1, 128, true, 4},
    {"block-threads", &Tuning::blockThreads, 32, 1024, true, 64},
    {"tile-items", &Tuning::tileItems, 1, 32, true, 2},
    {"fetch-items", &Tuning::fetchItems, 1, 32, true, 2},
    {"warp-row", &Tuning::warpRow, 0, kAny, false, 160},
    {"many-rows", &Tuning::manyRows, 1, kAny, false, 64},
    {"many-columns", &Tuning::manyColumns, 1, kAny, false, 16},
    {"fold-columns", &Tuning::foldColumns, 1, kAny, false, 16},
    {"column-spans", &Tuning::columnSpans, 1, 65536, false, 16},
    {"table-bytes", &Tuning::tableBytes, 0, 49152, false, 256},
    {"table-threads", &Tuning::tableThreads, 32, 1024, true, 64},
    {"unroll-budget", &Tuning::unrollBudget, 1, 1 << 16, false, 1024},
    {"cpu-chunk", &Tuning::cpuChunk, 1, kAny, false, 16},
    {"cpu-grain", &Tuning::cpuGrain, 1, kAny, false, 64},
}};

llvm::Expected<Tuning> Tuning::parse(StringRef overrides) {
  Tuning tuning;
  for (StringRef entry : llvm::split(overrides, ',')) {
    if (entry.empty())
      continue;
    if (entry == "small-tiles=1") {
      for (const Knob &knob : kKnobs)
        tuning.*knob.field = knob.small;
      continue;
    }
    auto [name, text] = entry.split('=');
    const auto *knob = llvm::find_if(
        kKnobs, [&](const Knob &each) { return each.name == name; });
    if (knob == kKnobs.end())
      return llvm::createStringError("unknown tuning '" + entry + "'");
    int &value = tuning.*knob->field;
    if (text.getAsInteger(10, value) || value < knob->least ||
        value > knob->most ||
        (knob->isPowerOfTwo && !llvm::isPowerOf2_32(value)))
      return llvm::createStringError(
          "the tuning '" + name + "' takes " +
          (knob->isPowerOfTwo ? "a power of two" : "an integer") + " from " +
          Twine(knob->least) + " to " + Twine(knob->most));
  }
  return tuning;
}
