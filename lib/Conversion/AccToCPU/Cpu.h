//===- Cpu.h - The ways to run a kernel on the thread pool ------*- C++ -*-===//
//
// How a fold or a scan groups its operands depends on the extents, never on the
// threads.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CONVERSION_ACCTOCPU_CPU_H
#define ACC_LIB_CONVERSION_ACCTOCPU_CPU_H

#include "../Common/Stages.h"

namespace mlir::accel {

/// Runs `body` on ranges of `count` items, each of which takes about `work`.
void runInParallel(
    Host &h, const KernelInterface &interface, Value count, Int work,
    ValueRange extras,
    function_ref<void(MemoryEmitter &, Frame &, Int begin, Int end)> body);

/// The work at one position of a stage.
int64_t estimateStep(Operation *stage);

/// Runs a stage over [begin, end), in a way that LLVM can vectorise if there is
/// one.
RangeTotals runInLanes(MemoryEmitter &e, Operation *stage,
                       const IRMapping &scope, Int begin, Int end,
                       const Partial &carry, bool writes);

/// An array of tuples, with a slot for each field.
struct Tuples {
  Values load(Int number, TypeRange fields) const {
    Values tuple;
    for (auto [field, type] : llvm::enumerate(fields))
      tuple.push_back(e.load(type, locate(number, field)));
    return tuple;
  }
  void store(Int number, ValueRange tuple) const {
    for (auto [field, value] : llvm::enumerate(tuple))
      e.store(value, locate(number, field));
  }
  Value locate(Int number, size_t field) const {
    return e.advance(memory, e.getI64Type(), number * slots + field);
  }

  MemoryEmitter &e;
  Value memory;
  size_t slots;
};

void runRowRange(MemoryEmitter &e, const Frame &frame, Int begin, Int end);

void runRows(Host &h, const KernelInterface &interface);
/// For a kernel that updates few elements.
Int suitsTables(Host &h, const KernelInterface &interface);
void runThroughTables(Host &h, const KernelInterface &interface);
/// For a kernel with one stage, that runs along an outer axis.
void runColumns(Host &h, const KernelInterface &interface, Operation *stage);
/// For one with one stage, on long rows.
void runChunks(Host &h, const KernelInterface &interface, Operation *stage);
void runSegments(Host &h, const KernelInterface &interface, SegmentsOp op);
/// For one with shifts.
void runTiles(Host &h, const KernelInterface &interface);

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_ACCTOCPU_CPU_H
