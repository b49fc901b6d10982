//===- Grid.cpp - One launch of a simulated kernel ------------------------===//
//
// The scheduler picks a resident block at random, then one of its warps, and
// runs that for a few rounds. In a round each runnable lane runs once, in a
// random order, and hands over straight to the next. Every runnable thread is
// thus reached sooner or later, so one may spin on what another will write.
//
// A block with no runnable thread can never go on, since only its own threads
// could wake one. A grid that spins for ever is told from a slow one by
// counting.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace acc::sim {
namespace {

/// Some seconds' worth, and far more than any test's work between two exits.
constexpr int64_t kMaxYieldsBetweenExits = int64_t{1} << 28;

rt::Error makeError(const auto &...parts) {
  return {ACC_ERROR_INTERNAL, parts...};
}

LaneMask getBit(int32_t lane) { return LaneMask{1} << lane; }

LaneMask findLanes(std::span<const Thread> lanes, const auto &predicate) {
  LaneMask mask = 0;
  for (int32_t lane = 0; lane < std::ssize(lanes); ++lane)
    if (predicate(lanes[lane].value))
      mask |= getBit(lane);
  return mask;
}

/// Gives each lane its result, once all have arrived.
void resolve(Collective collective, std::span<Thread> lanes) {
  switch (collective) {
  case Collective::Shuffle:
    for (Thread &lane : lanes) {
      bool exists = lane.source >= 0 && lane.source < std::ssize(lanes);
      lane.result =
          static_cast<int32_t>((exists ? lanes[lane.source] : lane).value);
    }
    break;
  case Collective::Ballot: {
    LaneMask votes = findLanes(lanes, [](int64_t vote) { return vote != 0; });
    for (Thread &lane : lanes)
      lane.result = static_cast<int32_t>(votes);
    break;
  }
  case Collective::Match:
    for (Thread &lane : lanes)
      lane.result = static_cast<int32_t>(
          findLanes(lanes, [&](int64_t key) { return key == lane.value; }));
    break;
  }
}

} // namespace

constinit thread_local Grid *Grid::current = nullptr;

Grid::Grid(const rt::KernelImage &image, int64_t blocks,
           const rt::Slot *parameters, StackPool &stacks, Random &random)
    : image(image), size(blocks), parameters(parameters), stacks(stacks),
      random(random), nextId(random.below(blocks)) {
  do
    idStride = random.below(blocks) + 1;
  while (std::gcd(idStride, blocks) != 1);
}

//===----------------------------------------------------------------------===//
// The scheduler
//===----------------------------------------------------------------------===//

void Grid::run() {
  current = this;
  stacks.reclaimAll();
  std::vector<Block> resident(std::min<int64_t>(size, kResidentBlocks));
  for (Block &slot : resident)
    admit(slot);

  while (!resident.empty()) {
    auto picked = resident.begin() + random.below(resident.size());
    block = &*picked;
    runBlock();
    if (block->running > 0)
      continue;
    retire(*block);
    if (admitted < size)
      admit(*block);
    else
      resident.erase(picked);
  }
}

void Grid::admit(Block &block) {
  block.id = nextId;
  nextId = (nextId + idStride) % size;
  ++admitted;
  block.pace = 1U << random.below(5);
  block.running = image.threads;

  block.threads.assign(image.threads, {});
  block.warps.clear();
  for (int32_t first = 0; first < image.threads; first += kWarpSize) {
    Warp &added = block.warps.emplace_back();
    added.lanes =
        std::span(block.threads)
            .subspan(first, std::min(kWarpSize, image.threads - first));
    added.firstThread = first;
    added.runnable = added.getAllLanes();
  }

  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= 16);
  constexpr int64_t kGuardBytes = GuardedMemory::kGuardBytes;
  block.sharedStorage.resize(image.sharedBytes + (2 * kGuardBytes));
  block.shared = {.data = block.sharedStorage.data() + kGuardBytes,
                  .bytes = image.sharedBytes};
  block.shared.scramble(random);
}

void Grid::retire(const Block &block) const {
  if (std::optional<int64_t> offset = block.shared.takeOverrun())
    throw makeError("block ", block.id, " wrote to byte ", *offset, " of its ",
                    image.sharedBytes, " bytes of shared memory");
}

void Grid::runBlock() {
  for (uint32_t turn = 0; turn < block->pace && block->running > 0; ++turn) {
    warp = pickWarp();
    if (!warp)
      throw describeDeadlock();
    // Long runs let a warp get ahead, which exposes a missing barrier.
    uint32_t rounds = 1U << random.below(5);
    while (rounds-- > 0 && warp->runnable)
      runWarp();
  }
}

Warp *Grid::pickWarp() {
  size_t count = block->warps.size();
  size_t first = random.below(count);
  for (size_t i = 0; i < count; ++i)
    if (Warp &candidate = block->warps[(first + i) % count]; candidate.runnable)
      return &candidate;
  return nullptr;
}

void Grid::runWarp() {
  pending = warp->runnable;
  lane = static_cast<int32_t>(random.below(kWarpSize));
  laneStride = static_cast<int32_t>(random.below(kWarpSize) | 1);
  while (pickLane()) {
    if (Thread &thread = warp->lanes[lane]; !thread.stack) {
      thread.stack = stacks.take();
      thread.fiber.start(thread.stack, runThread);
    }
    scheduler.switchTo(warp->lanes[lane].fiber);

    if (fault)
      throw makeError("thread ", getThreadId(), " of block ", block->id, " ",
                      fault->reason, fault->detail);
    if (std::exchange(hasExited, false))
      stacks.giveBack(warp->lanes[lane].stack);
  }
}

/// Moves `lane` to the next one that is pending, if there is any.
bool Grid::pickLane() {
  if (!pending)
    return false;
  do
    lane = (lane + laneStride) & (kWarpSize - 1);
  while (!(pending & getBit(lane)));
  return true;
}

rt::Error Grid::describeDeadlock() const {
  for (const Warp &stuck : block->warps)
    if (stuck.inCollective)
      return makeError("deadlock in block ", block->id, ": only ",
                       std::popcount(stuck.inCollective), " lanes of warp ",
                       stuck.firstThread / kWarpSize, " reached a collective");
  return makeError("deadlock in block ", block->id, ": only ", block->inBarrier,
                   " of ", image.threads, " threads reached a barrier");
}

//===----------------------------------------------------------------------===//
// The simulated threads, on which nothing may throw
//===----------------------------------------------------------------------===//

void Grid::runThread() {
  Grid &grid = getCurrent();
  using Function = void (*)(const rt::Slot *parameters);
  reinterpret_cast<Function>(grid.image.function.get())(grid.parameters);

  grid.warp->runnable &= ~getBit(grid.lane);
  grid.pending &= ~getBit(grid.lane);
  --grid.block->running;
  grid.yieldsSinceExit = 0;
  grid.hasExited = true;
  grid.warp->lanes[grid.lane].fiber.switchTo(grid.scheduler);
}

void Grid::suspend() {
  Fiber &self = warp->lanes[lane].fiber;
  pending &= ~getBit(lane);
  // Only the scheduler starts threads, since getting a stack can fail.
  bool isNextStarted = pickLane() && warp->lanes[lane].stack;
  self.switchTo(isNextStarted ? warp->lanes[lane].fiber : scheduler);
}

void Grid::barrier() {
  warp->runnable &= ~getBit(lane);
  warp->inBarrier |= getBit(lane);
  if (++block->inBarrier == image.threads) {
    block->inBarrier = 0;
    for (Warp &released : block->warps)
      released.runnable = std::exchange(released.inBarrier, 0);
  }
  suspend();
}

int32_t Grid::meet(Collective collective, int64_t value, int32_t source) {
  if (warp->inCollective && warp->collective != collective)
    abandon("is in another kind of collective than lane ",
            std::countr_zero(warp->inCollective));
  Thread &thread = warp->lanes[lane];
  thread.value = value;
  thread.source = source;
  warp->collective = collective;
  warp->runnable &= ~getBit(lane);
  warp->inCollective |= getBit(lane);
  if (warp->inCollective == warp->getAllLanes()) {
    resolve(collective, warp->lanes);
    warp->runnable = std::exchange(warp->inCollective, 0);
  }
  suspend();
  return thread.result;
}

void Grid::yield() {
  if (++yieldsSinceExit == kMaxYieldsBetweenExits)
    abandon("seems to spin for ever: atomic accesses since a thread exited: ",
            yieldsSinceExit);
  suspend();
}

void Grid::abandon(const char *reason, int64_t detail) {
  fault = {.reason = reason, .detail = detail};
  warp->lanes[lane].fiber.switchTo(scheduler);
}

} // namespace acc::sim
