//===- Intrinsics.cpp - What simulated kernels call -----------------------===//
//
// Each acts for the simulated thread that calls it.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Simulator/Intrinsics.h"

#include "Grid.h"

namespace acc::sim {

int64_t acc_sim_thread_id() { return Grid::getCurrent().getThreadId(); }
int64_t acc_sim_block_id() { return Grid::getCurrent().getBlockId(); }
void *acc_sim_shared_memory() { return Grid::getCurrent().getSharedMemory(); }
void acc_sim_barrier() { Grid::getCurrent().barrier(); }
void acc_sim_yield() { Grid::getCurrent().yield(); }

int32_t acc_sim_shuffle(int32_t value, int32_t source) {
  return Grid::getCurrent().meet(Collective::Shuffle, value, source);
}

int32_t acc_sim_ballot(int32_t predicate) {
  return Grid::getCurrent().meet(Collective::Ballot, predicate, 0);
}

int32_t acc_sim_match(int64_t key) {
  return Grid::getCurrent().meet(Collective::Match, key, 0);
}

void acc_sim_check_alignment(const void *address, int64_t alignment) {
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0)
    Grid::getCurrent().abandon("used an address that is not a multiple of ",
                               alignment);
}

std::span<const rt::Symbol> getIntrinsicSymbols() {
#define ACC_SYMBOL(function)                                                   \
  rt::Symbol { #function, reinterpret_cast<void *>(function) }
  static const std::array symbols{
      ACC_SYMBOL(acc_sim_thread_id),      ACC_SYMBOL(acc_sim_block_id),
      ACC_SYMBOL(acc_sim_shared_memory),  ACC_SYMBOL(acc_sim_barrier),
      ACC_SYMBOL(acc_sim_shuffle),        ACC_SYMBOL(acc_sim_ballot),
      ACC_SYMBOL(acc_sim_match),          ACC_SYMBOL(acc_sim_yield),
      ACC_SYMBOL(acc_sim_check_alignment)};
#undef ACC_SYMBOL
  return symbols;
}

} // namespace acc::sim
