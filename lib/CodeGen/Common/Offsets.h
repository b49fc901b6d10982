//===- Offsets.h - Index arithmetic, in 64 bits or in 32 --------*- C++ -*-===//
//
// A GPU takes several instructions for each operation on 64 bits, and dozens to
// divide. So a kernel that does index arithmetic for each element has narrow
// variants, which compute in 32 bits and multiply by reciprocals from the host.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_COMMON_OFFSETS_H
#define ACC_LIB_CODEGEN_COMMON_OFFSETS_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// Emits whether no index op of a kernel whose extents the host knows has more
/// than `limit` elements, which is at most 2^30.
Int fitsNarrowOffsets(Emitter &host, KernelOp kernel, int64_t limit);
/// The extents that a kernel divides by, and that the host knows.
Values getDivisors(KernelOp kernel);
Value computeReciprocal(Emitter &host, Value divisor);

/// What a narrow variant's function has from the host.
struct NarrowOffsets {
  DenseSet<Value> hostValues;
  DenseMap<Value, Value> reciprocals;
};

/// What `acc.neighbour` gives, for any type of integer.
Int findNeighbour(Emitter &e, Int index, int64_t distance, Int extent,
                  Edge edge);

/// Folds each `acc.delinearize` of an offset that was made from its results.
void cancelOffsets(Block &function);
/// The results of `op`, if it is an index op. It is computed in 32 bits if
/// `narrow` has all its extents.
std::optional<Values> lowerIndexOp(Emitter &e, Operation *op,
                                   const NarrowOffsets *narrow = nullptr);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_OFFSETS_H
