//===- Network.h - Sorts what a block's threads hold ------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_SORT_NETWORK_H
#define ACC_LIB_CODEGEN_GPU_SORT_NETWORK_H

#include "CodeGen/Common/Sorting.h"
#include "CodeGen/GPU/GpuVariant.h"

namespace mlir::accel {

/// A key and then a position, packed into words of 32 or 64 bits. No two
/// entries of a row are equal, so any sort of them is stable.
using Entry = Values;

class Network {
public:
  Network(Gpu &g, SortStageOp op, unsigned positionBits);
  static SmallVector<Type> getWords(SortStageOp op, unsigned positionBits);

  Entry pack(ValueRange key, Int position) const;
  /// As an `i32`.
  Int getPosition(const Entry &entry) const;
  /// One that comes after any other.
  Entry getLast() const;
  Int isLess(const Entry &a, const Entry &b) const;

  /// Sorts the entries of each 2^`bits` threads. Thread t then has those from
  /// t * `entries.size()`, which is a power of two. The whole block calls this,
  /// and must pass a barrier between it and other uses of `memory`. That may be
  /// null if no more than a warp sorts together.
  void sort(MutableArrayRef<Entry> entries, Int bits, Value memory) const;
  static constexpr int64_t kExchangedBytes = 32 << 10;

  const SmallVector<Type> words;

private:
  void order(Entry &low, Entry &high) const;
  void invertIf(MutableArrayRef<Entry> entries, Int bit) const;
  SmallVector<Entry> passThroughMemory(ArrayRef<Entry> entries, Int partner,
                                       Value memory) const;

  Gpu &g;
  SortStageOp op;
  unsigned positionBits;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_SORT_NETWORK_H
