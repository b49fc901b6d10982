//===- Cpu.h - What all skeletons of the CPU share --------------*- C++ -*-===//
//
// How a fold or a scan groups its operands depends on the extents, never on the
// threads.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_CPU_CPU_H
#define ACC_LIB_CODEGEN_CPU_CPU_H

#include "CodeGen/Common/Stages.h"
#include "CodeGen/Plan/Planner.h"

namespace mlir::accel {

/// The elements of a long row that one task takes.
inline const Knob kCpuChunk("cpu-chunk", {16384, 16}, kPositive);
/// The instructions that make it worth waking another thread.
inline const Knob kCpuGrain("cpu-grain", {65536, 64}, kPositive);
/// The cells of a stencil's tile, without its halo.
inline const Knob kCpuTile("cpu-tile", {16384, 256}, {1, 1 << 16, true});

/// Emits what a thread does with the items in [begin, end).
using TaskBody =
    function_ref<void(MemoryEmitter &, Frame &, Int begin, Int end)>;

/// Runs `body` on ranges of `count` items, each of which takes about `work`.
void runInParallel(Host &h, const KernelInterface &interface, Value count,
                   Int work, ValueRange extras, TaskBody body);
/// Runs it on blocks of rows, whose bounds do not depend on the threads.
void runInBlocks(Host &h, const KernelInterface &interface, TaskBody body);

/// The work at one position of a stage.
int64_t estimateStep(Operation *stage);
Int estimateRow(Emitter &h, KernelOp kernel);

/// Notes the branches of a kernel that are better not taken at all.
void markErraticBranches(KernelOp kernel);
/// Takes those out of a task, and adds some that spare it work.
void shapeBranches(MemoryEmitter &e, Operation *task);

/// A loop that `splitLoops` may split. Its bounds are near those of an array.
void loopOverIndices(Emitter &e, Int begin, Int end,
                     function_ref<void(Int)> body);
/// In a finished task, splits such loops where a test of the counter changes.
void splitLoops(Operation *task);

/// Leaves a finished task no value of the type bf16, so that it can vectorise.
void holdBFloatsAsIntegers(Operation *task);

/// Values of a function's argument that differ only in their last index.
struct Line {
  Int first, length;
  /// The `k`th, as an offset that the function's split of it cancels.
  function_ref<Int(Int k)> at;
  /// The last index of the first.
  Int origin;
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

/// Whether a kernel's one stage can take many rows at each position.
bool canRunInColumns(const Planner &p);

namespace cpu {
#define SKELETON(name) extern const Skeleton name;
#include "Skeletons.def"
} // namespace cpu

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_CPU_CPU_H
