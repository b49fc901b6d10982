//===- acc-sim-test.cpp - Tests of the simulator itself -------------------===//
//
// The other tests trust the simulator to catch a kernel's faults, and correct
// kernels cannot show that it does. These are written in C++, most of them
// wrong on purpose.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Simulator/Intrinsics.h"
#include "AccDialect/Runtime/Simulator/Simulator.h"

#include <algorithm>
#include <cstdio>

using namespace acc;
using namespace acc::sim;

namespace {

constexpr int32_t kThreads = 64, kBlocks = 40, kCells = kThreads * kBlocks;

/// The one array of the kernel that is running, zeroed.
int32_t *cells;

int32_t getThread() { return static_cast<int32_t>(acc_sim_thread_id()); }
int32_t getLane() { return getThread() % 32; }
int32_t *getShared() { return static_cast<int32_t *>(acc_sim_shared_memory()); }
int32_t &getCell() {
  return cells[(acc_sim_block_id() * kThreads) + getThread()];
}

// The kernels that finish leave a cell non-zero where they saw a wrong value.

void collectives(const rt::Slot *) {
  int32_t lane = getLane();
  getCell() |= acc_sim_shuffle(lane, lane - 1) != std::max(lane - 1, 0);
  getCell() |= acc_sim_ballot(lane < 3) != 7;
  getCell() |= acc_sim_match(int64_t{lane / 2} << 32) != 3 << (lane / 2 * 2);
}

template <bool HasBarrier>
void reverse(const rt::Slot *) {
  getShared()[getThread()] = getThread();
  if (HasBarrier)
    acc_sim_barrier();
  int32_t mirror = kThreads - 1 - getThread();
  getCell() = getShared()[mirror] != mirror;
}

/// Each block takes a ticket, and waits for the holder of the one before.
void chain(const rt::Slot *) {
  if (getThread() != 0)
    return;
  int32_t ticket = cells[0]++;
  do
    acc_sim_yield();
  while (cells[1] != ticket);
  if (++cells[1] == kBlocks)
    cells[0] = cells[1] = 0;
}

void assumeBlockOrder(const rt::Slot *) {
  if (getThread() == 0)
    cells[1] |= cells[0]++ != acc_sim_block_id();
  if (cells[0] == kBlocks)
    cells[0] = 0;
}

void assumeZeros(const rt::Slot *) { getCell() = getShared()[getThread()]; }

void skipBarrier(const rt::Slot *) {
  if (getThread() != 5)
    acc_sim_barrier();
}

void skipShuffle(const rt::Slot *) {
  if (getLane() != 5)
    acc_sim_shuffle(0, 0);
}

void mixCollectives(const rt::Slot *) {
  getCell() = getLane() < 16 ? acc_sim_shuffle(0, 0) : acc_sim_ballot(0);
}

void spinForEver(const rt::Slot *) {
  while (cells[0] == 0)
    acc_sim_yield();
}

void overrunArray(const rt::Slot *) { cells[kCells] = 0; }
void overrunShared(const rt::Slot *) { getShared()[-1] = 0; }
void misalign(const rt::Slot *) { acc_sim_check_alignment(cells + 1, 16); }

/// "right", "wrong", or the error.
std::string launch(rt::Device &device, void (*kernel)(const rt::Slot *)) {
  constexpr int64_t kBytes = kCells * sizeof(int32_t);
  rt::KernelImage image{
      .name = "kernel",
      .threads = kThreads,
      .sharedBytes = kThreads * sizeof(int32_t),
      .function = {std::shared_ptr<void>(), reinterpret_cast<void *>(kernel)}};
  cells = static_cast<int32_t *>(device.allocate(kBytes, nullptr));
  device.clear(cells, kBytes, nullptr);
  std::string outcome;
  try {
    device.load(image)->launch(kBlocks, {}, nullptr);
    outcome =
        std::count(cells, cells + kCells, 0) == kCells ? "right" : "wrong";
  } catch (const rt::Error &error) {
    outcome = error.what();
  }
  device.deallocate(cells, kBytes, nullptr);
  return outcome;
}

struct Case {
  void (*kernel)(const rt::Slot *);
  const char *expected;
};

/// The correct kernels come last, to show that faults leave the device usable.
constexpr auto kCases = std::to_array<Case>({
    {reverse<false>, "wrong"},
    {assumeBlockOrder, "wrong"},
    {assumeZeros, "wrong"},
    {skipBarrier, "only 63 of 64 threads reached a barrier"},
    {skipShuffle, "only 31 lanes"},
    {mixCollectives, "another kind of collective"},
    {spinForEver, "spin for ever"},
    {overrunArray, "byte 10240 of an array of 10240 bytes"},
    {overrunShared, "byte -4 of its 256 bytes"},
    {misalign, "not a multiple of 16"},
    {collectives, "right"},
    {reverse<true>, "right"},
    {chain, "right"},
});

} // namespace

int main() {
  try {
    std::unique_ptr<rt::Device> device = createDevice();
    for (const auto &[kernel, expected] : kCases)
      if (std::string found = launch(*device, kernel);
          found.find(expected) == std::string::npos)
        throw rt::invalidArgument("expected '", expected, "', found '", found,
                                  "'");
    return 0;
  } catch (...) {
    std::fprintf(stderr, "%s\n", rt::getCurrentError().what());
    return 1;
  }
}
