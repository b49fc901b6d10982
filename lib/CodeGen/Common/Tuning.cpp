//===- Tuning.cpp - Overrides of the planner's table ----------------------===//

#include "AccDialect/CodeGen/Plan.h"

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
constexpr auto kKnobs = std::to_array<Knob>({
    {"map-threads", &Tuning::mapThreads, 32, 1024, true, 64},
    {"map-items", &Tuning::mapItems, 1, 128, true, 4},
    {"heavy-work", &Tuning::heavyWork, 0, kAny, false, 48},
    {"narrow-elements", &Tuning::narrowElements, 0, kAny, false, 3000},
    {"transpose-threads", &Tuning::transposeThreads, 32, 1024, true, 32},
    {"transpose-items", &Tuning::transposeItems, 1, 32, true, 2},
    {"window-width", &Tuning::windowWidth, 1, 16, true, 2},
    {"window-cells", &Tuning::windowCells, 1, 64, false, 4},
    {"window-threads", &Tuning::windowThreads, 32, 1024, true, 64},
    {"window-steps", &Tuning::windowSteps, 1, 16, false, 2},
    {"window-span", &Tuning::windowSpan, 1, 4096, false, 2},
    {"window-warps", &Tuning::windowWarps, 1, 4096, false, 2},
    {"window-registers", &Tuning::windowRegisters, 1, 255, false, 48},
    {"small-window", &Tuning::smallWindow, 0, kAny, false, 500},
    {"fold-threads", &Tuning::foldThreads, 32, 1024, true, 64},
    {"fold-items", &Tuning::foldItems, 1, 128, true, 4},
    {"fold-blocks", &Tuning::foldBlocks, 1, 4096, false, 4},
    {"scan-threads", &Tuning::scanThreads, 32, 1024, true, 64},
    {"scan-items", &Tuning::scanItems, 1, 128, true, 4},
    {"scan-blocks", &Tuning::scanBlocks, 1, 16, false, 1},
    {"scan-radix-bits", &Tuning::scanRadixBits, 1, 5, false, 2},
    {"scan-sleep", &Tuning::scanSleep, 0, 100000, false, 100},
    {"scan-ahead", &Tuning::scanAhead, 0, kAny, false, 512},
    {"count-threads", &Tuning::countThreads, 32, 1024, true, 64},
    {"count-items", &Tuning::countItems, 1, 128, true, 4},
    {"count-blocks", &Tuning::countBlocks, 1, 16, false, 1},
    {"compact-threads", &Tuning::compactThreads, 32, 1024, true, 64},
    {"compact-items", &Tuning::compactItems, 1, 128, true, 4},
    {"compact-blocks", &Tuning::compactBlocks, 1, 16, false, 1},
    {"segment-threads", &Tuning::segmentThreads, 32, 1024, true, 64},
    {"segment-items", &Tuning::segmentItems, 1, 32, true, 2},
    {"segment-ends", &Tuning::segmentEnds, 1, 16, false, 2},
    {"segment-crowd", &Tuning::segmentCrowd, 0, kAny, false, 32},
    {"segment-run", &Tuning::segmentRun, 0, 256, false, 8},
    {"segment-blocks", &Tuning::segmentBlocks, 1, 4096, false, 4},
    {"segment-resident", &Tuning::segmentResident, 1, 16, false, 1},
    {"gather-resident", &Tuning::gatherResident, 1, 16, false, 1},
    {"row-threads", &Tuning::rowThreads, 32, 1024, true, 64},
    {"row-items", &Tuning::rowItems, 1, 128, true, 4},
    {"block-threads", &Tuning::blockThreads, 32, 1024, true, 64},
    {"warp-row", &Tuning::warpRow, 0, kAny, false, 160},
    {"many-rows", &Tuning::manyRows, 1, kAny, false, 64},
    {"staged-threads", &Tuning::stagedThreads, 32, 1024, true, 64},
    {"staged-bytes", &Tuning::stagedBytes, 0, 45056, false, 1024},
    {"box-threads", &Tuning::boxThreads, 32, 1024, true, 64},
    {"box-bytes", &Tuning::boxBytes, 0, 1 << 17, false, 2560},
    {"wide-box-bytes", &Tuning::wideBoxBytes, 0, 1 << 17, false, 2560},
    {"box-width", &Tuning::boxWidth, 32, 1024, true, 32},
    {"box-ahead", &Tuning::boxAhead, 0, 1 << 16, false, 2},
    {"few-columns", &Tuning::fewColumns, 0, kAny, false, 16},
    {"narrow-bytes", &Tuning::narrowBytes, 0, 8, false, 2},
    {"column-threads", &Tuning::columnThreads, 32, 1024, true, 64},
    {"column-items", &Tuning::columnItems, 1, 128, true, 4},
    {"column-group", &Tuning::columnGroup, 32, 1024, true, 64},
    {"column-blocks", &Tuning::columnBlocks, 1, 4096, false, 4},
    {"short-column", &Tuning::shortColumn, 0, kAny, false, 4},
    {"many-columns", &Tuning::manyColumns, 1, kAny, false, 256},
    {"bundle-threads", &Tuning::bundleThreads, 32, 1024, true, 64},
    {"bundle-bytes", &Tuning::bundleBytes, 1, 1024, false, 32},
    {"bundle-lanes", &Tuning::bundleLanes, 1, 1024, true, 8},
    {"bundle-share", &Tuning::bundleShare, 1, 4096, false, 2},
    {"bundle-blocks", &Tuning::bundleBlocks, 1, 4096, false, 4},
    {"bundle-elements", &Tuning::bundleElements, 0, kAny, false, 1000},
    {"table-bytes", &Tuning::tableBytes, 0, 49152, false, 256},
    {"large-table-bytes", &Tuning::largeTableBytes, 0, 1 << 20, false, 0},
    {"cache-bytes", &Tuning::cacheBytes, 0, 49152, false, 128},
    {"table-threads", &Tuning::tableThreads, 32, 1024, true, 64},
    {"table-rows", &Tuning::tableRows, 1, kAny, false, 4},
    {"unroll-budget", &Tuning::unrollBudget, 1, 1 << 16, false, 1024},
    {"cpu-chunk", &Tuning::cpuChunk, 1, kAny, false, 16},
    {"cpu-grain", &Tuning::cpuGrain, 1, kAny, false, 64},
    {"cpu-tile", &Tuning::cpuTile, 1, 1 << 16, true, 256},
});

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
