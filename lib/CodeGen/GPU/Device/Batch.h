//===- Batch.h - A thread's share of a tile ---------------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_BATCH_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_BATCH_H

#include "Gpu.h"

namespace mlir::accel {

/// Neighbouring threads that take a stretch of positions together. In each of
/// `runs` turns, each of them takes `width` adjacent positions.
struct Lanes {
  /// The caller's number among them, and how many they are.
  Int number, count;
  int runs, width;

  /// The positions that they take in one turn.
  Int getTurnSize() const { return count * width; }
  Int getStretchSize() const { return getTurnSize() * runs; }
};

/// The positions that one thread takes of a stretch, called its items.
class Batch {
public:
  /// The stretch starts at `begin`, and has no positions from `end` on.
  Batch(Gpu &g, const Lanes &lanes, Int begin, Int end);

  int size() const { return lanes.runs * lanes.width; }
  Int exists(int item) const;
  Int isWhole() const { return length.eq(lanes.getStretchSize()); }
  /// The same batch, taking it that all its items exist.
  Batch asWhole() const;
  /// The same batch, taking it that no run is cut.
  Batch withWholeRuns() const;
  Int hasWholeRuns() const;
  /// Some of its runs, as a batch of their own.
  Batch slice(int firstRun, int runs) const;
  /// An item's position, or one in the first run if it does not exist.
  Int getPosition(int item) const;
  /// How many of the lanes have an item in a run.
  Int countLanes(int run) const;

  /// Runs a function of the position for each item, and returns what it yields;
  /// for an item that does not exist, that is garbage. `arguments` holds any
  /// further arguments of each item. Arrays change only if `mayWrite` holds.
  SmallVector<Values> apply(Region &function, const IRMapping &scope,
                            Value mayWrite,
                            ArrayRef<Values> arguments = {}) const;

  /// Asks the cache for the streams that a function would read in a warp's
  /// stretch, if that is whole.
  void prefetch(Region &function, const IRMapping &scope) const;

  /// How far an item is from the thread's first, as an `i32`.
  Int getDistance(int item) const;

  Lanes lanes;
  Int first;
  /// How many positions exist in the stretch, and in it from `first` on.
  Int length, remaining;
  bool isTakenWhole = false, areRunsWhole;

private:
  Gpu &g;
};

/// Runs `body` on a stretch at every `step` from `begin` up to `end`. It is
/// emitted twice, as only the last can lack items.
Values forEachBatch(Gpu &g, const Lanes &lanes, Int begin, Int end, Int step,
                    ValueRange state,
                    function_ref<Values(const Batch &, ValueRange)> body);

/// Emits an update that all lanes of a warp reach, once for each scope whose
/// condition holds. Where it pays, those with one offset first combine. The
/// scopes are for runs of `width` adjacent items.
void emitConvergedUpdates(Gpu &g, UpdateOp op, ArrayRef<IRMapping> scopes,
                          ValueRange conditions, int width);

/// Whether the last index of an access is the very position that threads share,
/// in rows whose length the host knows. In an aligned variant, the runs of such
/// a stream are aligned.
bool isPlainStream(AccessOpInterface access, KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_BATCH_H
