//===- Intrinsics.cpp - What simulated kernels call -----------------------===//
//
// Each acts for the simulated thread that calls it.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Simulator/Intrinsics.h"

#include "AccDialect/Runtime/HalfFloat.h"
#include "Grid.h"

#include <bit>
#include <cstring>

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

void acc_sim_load_matrices(int32_t *words, const void *line,
                           int32_t isTransposed) {
  auto *base = static_cast<const char *>(acc_sim_shared_memory());
  auto own = static_cast<int32_t>(static_cast<const char *>(line) - base);
  auto lane = static_cast<int32_t>(acc_sim_thread_id() % kWarpSize);
  for (int32_t matrix = 0; matrix < 4; ++matrix) {
    std::array<uint16_t, 2> pair{};
    for (int32_t half = 0; half < 2; ++half) {
      int32_t row = lane / 4;
      int32_t column = (lane % 4 * 2) + half;
      if (isTransposed)
        std::swap(row, column);
      int32_t start = acc_sim_shuffle(own, (8 * matrix) + row);
      std::memcpy(&pair[half], base + start + (ptrdiff_t{2} * column), 2);
    }
    words[matrix] = std::bit_cast<int32_t>(pair);
  }
}

void acc_sim_multiply_matrices(int32_t *words, int32_t isBFloat) {
  auto lane = static_cast<int32_t>(acc_sim_thread_id() % kWarpSize);
  auto widen = isBFloat ? rt::widenBF16 : rt::widenF16;
  std::array<double, 4> sums{};
  for (int32_t pair = 0; pair < 8; ++pair) {
    // For the lane's two rows, and then its two columns.
    std::array<std::array<uint16_t, 2>, 4> halves{};
    for (int32_t each = 0; each < 4; ++each) {
      int32_t word =
          each < 2 ? words[4 + each + (pair / 4 * 2)] : words[8 + (pair / 4)];
      int32_t line = each < 2 ? lane / 4 : (lane % 4 * 2) + each - 2;
      halves[each] = std::bit_cast<std::array<uint16_t, 2>>(
          acc_sim_shuffle(word, (4 * line) + (pair % 4)));
    }
    for (size_t total = 0; total < 4; ++total)
      for (size_t half = 0; half < 2; ++half)
        sums[total] += widen(halves[total / 2][half]) *
                       widen(halves[2 + (total % 2)][half]);
  }
  for (size_t total = 0; total < 4; ++total)
    words[total] = std::bit_cast<int32_t>(
        static_cast<float>(std::bit_cast<float>(words[total]) + sums[total]));
}

void acc_sim_check_alignment(const void *address, int64_t alignment) {
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0)
    Grid::getCurrent().abandon("used an address that is not a multiple of ",
                               alignment);
}

std::span<const rt::Symbol> getIntrinsicSymbols() {
#define ACC_SYMBOL(function)                                                   \
  rt::Symbol { #function, reinterpret_cast<void *>(function) }
  static const std::array symbols{ACC_SYMBOL(acc_sim_thread_id),
                                  ACC_SYMBOL(acc_sim_block_id),
                                  ACC_SYMBOL(acc_sim_shared_memory),
                                  ACC_SYMBOL(acc_sim_barrier),
                                  ACC_SYMBOL(acc_sim_shuffle),
                                  ACC_SYMBOL(acc_sim_ballot),
                                  ACC_SYMBOL(acc_sim_match),
                                  ACC_SYMBOL(acc_sim_yield),
                                  ACC_SYMBOL(acc_sim_check_alignment),
                                  ACC_SYMBOL(acc_sim_load_matrices),
                                  ACC_SYMBOL(acc_sim_multiply_matrices)};
#undef ACC_SYMBOL
  return symbols;
}

} // namespace acc::sim
