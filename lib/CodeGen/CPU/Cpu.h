//===- Cpu.h - The ways to run a kernel on the thread pool ------*- C++ -*-===//
//
// How a fold or a scan groups its operands depends on the extents, never on the
// threads.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_CPU_CPU_H
#define ACC_LIB_CODEGEN_CPU_CPU_H

#include "CodeGen/Common/Patterns.h"
#include "CodeGen/Common/Stages.h"

namespace mlir::accel {

/// Emits what a thread does with the items in [begin, end).
using TaskBody =
    function_ref<void(MemoryEmitter &, Frame &, Int begin, Int end)>;

/// Runs `body` on ranges of `count` items, each of which takes about `work`.
void runInParallel(Host &h, const KernelInterface &interface, Value count,
                   Int work, ValueRange extras, TaskBody body);
/// Runs it on blocks of rows. A loop's vectors and its remainder may contract
/// differently, so where a block starts does not depend on the threads.
void runInBlocks(Host &h, const KernelInterface &interface, TaskBody body);

/// The work at one position of a stage.
int64_t estimateStep(Operation *stage);
Int estimateRow(Host &h, const KernelInterface &interface);

/// Notes the branches of a kernel that are better not taken at all.
void markErraticBranches(KernelOp kernel);
/// Takes those out of a task, and adds some that spare it work.
void shapeBranches(MemoryEmitter &e, Operation *task);

/// Values of a function's argument that differ only in their last index.
struct Line {
  Int first, length;
  /// The `k`th, as an offset that the function's split of it cancels.
  function_ref<Int(Int k)> at;
};

/// Goes through [begin, end) in lines of at most `most`.
Values forEachLine(Emitter &e, Region &function, const IRMapping &scope,
                   Int begin, Int end, int64_t most, ValueRange state,
                   function_ref<Values(const Line &, ValueRange)> body);

/// A tuple for each of some lanes, on the stack.
class LaneTuples {
public:
  LaneTuples(MemoryEmitter &e, TypeRange fields, int64_t count);
  Values load(Int lane) const;
  void store(Int lane, ValueRange tuple) const;

private:
  MemoryEmitter &e;
  TypeRange fields;
  Values columns;
};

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
/// For a kernel with no stage, some of whose reads cross its writes.
Int suitsSquares(Host &h, Crossing crossing);
void runSquares(Host &h, const KernelInterface &interface, Crossing crossing);
/// For one whose stages all take a few positions.
Int suitsUnrolling(Host &h, const KernelInterface &interface);
void runUnrolled(Host &h, const KernelInterface &interface);
/// For one with one stage, on short rows.
Int suitsAbreast(Host &h, const KernelInterface &interface, Operation *stage);
void runAbreast(Host &h, const KernelInterface &interface, Operation *stage);
/// For one with one stage, that runs along an outer axis.
void runColumns(Host &h, const KernelInterface &interface, Operation *stage);
/// For one with one stage, on long rows.
void runChunks(Host &h, const KernelInterface &interface, Operation *stage);
void runSegments(Host &h, const KernelInterface &interface, SegmentsOp op);
/// For one with shifts.
void runTiles(Host &h, const KernelInterface &interface);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_CPU_CPU_H
