//===- Intrinsics.h - What simulated kernels call ---------------*- C++ -*-===//
//
// The simulator runs each GPU thread as a fiber. These stand in for the GPU's
// special registers and collectives. All 32 lanes of a warp must meet in the
// same collective, and all threads of a block in a barrier.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_SIMULATOR_INTRINSICS_H
#define ACCDIALECT_RUNTIME_SIMULATOR_INTRINSICS_H

#include "AccDialect/Runtime/Abi.h"

namespace acc::sim {

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int64_t acc_sim_thread_id();
int64_t acc_sim_block_id();
/// The block's shared memory, aligned to 16 bytes.
void *acc_sim_shared_memory();
void acc_sim_barrier();
/// The value that lane `source` passed, or the caller's own if there is no such
/// lane.
int32_t acc_sim_shuffle(int32_t value, int32_t source);
/// The mask of the lanes that passed a non-zero predicate.
int32_t acc_sim_ballot(int32_t predicate);
/// The mask of the lanes that passed the same key as the caller.
int32_t acc_sim_match(int64_t key);
/// As `ldmatrix.x4`.
void acc_sim_load_matrices(int32_t *words, const void *line,
                           int32_t isTransposed);
/// As `mma.sync.m16n8k16`. The words are four totals, four of the left matrix
/// and two of the right.
void acc_sim_multiply_matrices(int32_t *words, int32_t isBFloat);
/// Lets other threads run. Called before every atomic access.
void acc_sim_yield();
/// Fails the launch unless the address is a multiple of `alignment`. Called
/// before every vector access, which a GPU would fault on.
void acc_sim_check_alignment(const void *address, int64_t alignment);
}
// NOLINTEND(readability-identifier-naming)

/// The functions above, for a JIT to link against.
std::span<const rt::Symbol> getIntrinsicSymbols();

} // namespace acc::sim

#endif // ACCDIALECT_RUNTIME_SIMULATOR_INTRINSICS_H
