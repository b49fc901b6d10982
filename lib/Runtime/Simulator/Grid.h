//===- Grid.h - One launch of a simulated kernel ----------------*- C++ -*-===//
//
// A few blocks are resident at once. Each of their threads is a fiber, which
// runs until it yields, waits in a collective or a barrier, or exits.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_SIMULATOR_GRID_H
#define ACCDIALECT_LIB_SIMULATOR_GRID_H

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Executable.h"
#include "Fiber.h"
#include "GuardedMemory.h"

#include <array>
#include <span>

namespace acc::sim {

inline constexpr int32_t kWarpSize = 32;
inline constexpr int32_t kProcessors = 3;
/// At least one for each processor, as a GPU promises.
inline constexpr int32_t kResidentBlocks = 5;

using LaneMask = uint32_t;

enum class Collective : uint8_t { Shuffle, Ballot, Match };

struct Thread {
  Fiber fiber;
  void *stack = nullptr; ///< Null until the thread starts.
  /// What it brought to its collective, and what it takes away.
  int64_t value = 0;
  int32_t source = 0, result = 0;
};

struct Warp {
  std::span<Thread> lanes;
  int32_t firstThread = 0;
  /// A lane in none of these has exited.
  LaneMask runnable = 0, inCollective = 0, inBarrier = 0;
  Collective collective = Collective::Shuffle;

  LaneMask getAllLanes() const {
    return ~LaneMask{0} >> (kWarpSize - lanes.size());
  }
};

struct Block {
  int64_t id = 0;
  /// How many turns it gets in a row, so that some blocks lag far behind.
  uint32_t pace = 1;
  int32_t running = 0, inBarrier = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<std::byte> sharedStorage;
  GuardedMemory shared{};
};

class Grid {
public:
  Grid(const rt::KernelImage &image, int64_t blocks, const rt::Slot *parameters,
       StackPool &stacks, Random &random);

  /// Runs every block. Throws what a GPU would hang or fault on.
  void run();

  /// The grid whose kernel is running on this thread of the host.
  static Grid &getCurrent() { return *current; }

  /// For the simulated thread that is running.
  int64_t getThreadId() const { return warp->firstThread + lane; }
  int64_t getBlockId() const { return block->id; }
  void *getSharedMemory() const { return block->shared.data; }
  void barrier();
  int32_t meet(Collective collective, int64_t value, int32_t source);
  void yield();
  /// Abandons the launch. Does not return.
  void abandon(const char *reason, int64_t detail);

private:
  struct Fault {
    const char *reason;
    int64_t detail;
  };

  void admit(Block &block);
  void retire(const Block &block) const;
  void runBlock();
  Warp *pickWarp();
  void runWarp();
  bool pickLane();
  void suspend();
  static void runThread();
  rt::Error describeDeadlock() const;

  static constinit thread_local Grid *current;

  const rt::KernelImage &image;
  int64_t size;
  const rt::Slot *parameters;
  StackPool &stacks;
  Random &random;
  Fiber scheduler;

  /// Block ids advance by a stride that is coprime to the size.
  int64_t admitted = 0, nextId = 0, idStride = 1;

  Block *block = nullptr;
  Warp *warp = nullptr;
  int32_t lane = 0;
  /// The lanes still to run in this round, and the odd step between them.
  LaneMask pending = 0;
  int32_t laneStride = 1;

  bool hasExited = false;
  int64_t yieldsSinceExit = 0;
  std::optional<Fault> fault;
};

} // namespace acc::sim

#endif // ACCDIALECT_LIB_SIMULATOR_GRID_H
