//===- Gpu.h - What a GPU thread can do -------------------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_GPU_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_GPU_H

#include "CodeGen/Common/Stages.h"

namespace mlir::gpu {
class GPUModuleOp;
} // namespace mlir::gpu

namespace mlir::accel {

/// The threads of a block, and the share of each.
struct Tiling {
  int threads = kWarpSize;
  /// A thread takes `runs` runs of `width` adjacent elements at a time.
  int runs = 1;
  int width = 1;
  /// If set, so many blocks must fit on a multiprocessor, even with spills.
  int residentBlocks = 0;
  /// Whether all runs are whole, and those of plain streams aligned.
  bool isAligned = false;

  int getItems() const { return runs * width; }
  int getTileSize() const { return threads * getItems(); }
  /// Lets a thread have 128 registers. Left alone, `ptxas` may save a few at
  /// the cost of having fewer of its loads in flight.
  void allowRegisters() { residentBlocks = std::max(512 / threads, 1); }
};

/// Emits in one variant of a kernel. Thread and lane numbers are `i32`, and all
/// 32 lanes of a warp must reach a collective together.
class Gpu : public MemoryEmitter {
public:
  Gpu(Host &host, const Tiling &tiling)
      : MemoryEmitter(host.getLoc(), host.getContext()), tiling(tiling),
        tuning(host.program.tuning) {
    atomicScope = "device";
  }

  /// Emits a device function, and on the host its launch.
  void launch(Host &host, const KernelInterface &interface, Value blocks,
              ValueRange extras, function_ref<void(Frame &)> skeleton);

  Int getThread();
  Int getLane() { return getThread() % kWarpSize; }
  Int getWarp();
  int getWarpCount() const { return tiling.threads / kWarpSize; }
  Int getBlockNumber();

  void barrier();
  /// Orders the accesses of the lanes of one warp.
  void syncWarp();
  /// The tuple of lane `source` mod 32; or of one so far off, else the
  /// caller's.
  Values shuffle(ValueRange tuple, Value source);
  Values shuffleUp(ValueRange tuple, Value distance);
  Values shuffleDown(ValueRange tuple, Value distance);
  /// The mask of the lanes for which the condition holds.
  Int ballot(Value condition);
  /// The mask of the lanes with the same index as the caller.
  Int match(Value key);
  /// The same for an `i32` below 256, in a time that no key changes.
  Int matchByte(Int key);
  void pause(Value nanoseconds) override;
  bool predictsBranches() const override { return false; }

  /// A tuple as 32-bit words, which is how it travels between threads.
  Values toWords(ValueRange tuple);
  Values fromWords(ValueRange words, TypeRange fields);
  static int64_t countWords(TypeRange fields);

  /// Reserves shared memory for `count` elements, aligned to 16 bytes.
  Value allocateShared(Type element, int64_t count);
  Value allocateTuples(TypeRange fields, int64_t count) {
    return allocateShared(getI32Type(), countWords(fields) * count);
  }
  /// Starts to copy 16 aligned bytes from global to shared memory.
  void startCopy(Value from, Value to);
  /// Waits for the copies that the thread has started.
  void awaitCopies();
  /// Makes a group of those, and waits for all but the latest few groups.
  void commitCopies();
  void awaitCommitted(int pending);
  /// A lane's words of four matrices of 8 by 8 halves in shared memory. Each
  /// lane gives the address of one line.
  Values loadMatrices(Value line, bool isTransposed);
  /// `totals + left * right` for 16 by 8 by 16 halves, of which each lane has
  /// its part, as PTX lays them out.
  Values multiplyMatrices(Type half, ValueRange left, ValueRange right,
                          ValueRange totals);
  /// Access an array of tuples.
  Values loadTuple(Value array, Int position, TypeRange fields);
  void storeTuple(ValueRange tuple, Value array, Int position);
  /// What thread 0 computes, in all threads of the block.
  Values broadcast(TypeRange fields, function_ref<Values()> compute);

  const Tiling tiling;
  /// The kernel that is being emitted.
  KernelOp kernel;
  const Tuning &tuning;
  /// If set, it is offered the updates that a warp reaches together, and says
  /// whether it has taken each.
  function_ref<Value(UpdateOp, const Combiner &, ValueRange tuple, Int offset)>
      updateTable;
  /// Whether it takes them all.
  bool isTableWhole = false;
  /// Whether adjacent lanes update adjacent elements, and so need not meet.
  bool updatesLines = false;

private:
  void defineKernel(gpu::GPUModuleOp module, const KernelInterface &interface,
                    ValueRange extras, function_ref<void(Frame &)> skeleton);

  int32_t sharedBytes = 0;
  Block *entry = nullptr;
  Int warp;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_GPU_H
