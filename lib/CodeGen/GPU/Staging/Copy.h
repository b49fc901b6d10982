//===- Copy.h - A part of an array, in shared memory ------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_STAGING_COPY_H
#define ACC_LIB_CODEGEN_GPU_STAGING_COPY_H

#include "CodeGen/GPU/Device/Gpu.h"

namespace mlir::accel {

/// `lines` ranges of `length` elements, `pitch` apart from the offset `first`.
struct Area {
  Int first, lines, length, pitch;
};

/// A block's copy of an area. All its threads load or store it together.
class Copy {
public:
  /// There is room for `capacity` elements, in up to `mostLines` lines that
  /// are not adjacent.
  Copy(Gpu &g, Value array, Type element, const Area &area, int64_t capacity,
       int64_t mostLines);

  /// One that takes the place of another of the same shape and element size.
  Copy(const Copy &host, Value array, const Area &area);

  /// Asks the cache for an area.
  static void prefetch(Gpu &g, Value array, Type element, const Area &area);

  /// The copy is there after `awaitCopies` and a barrier. The array has `size`
  /// elements.
  void startLoading(Int size) const;
  void store() const;

  /// The array that has the area's first element at `offset`.
  Value getArray(Int offset) const;
  /// How far apart its lines are.
  Int getPitch() const { return (stride / elementBytes).toIndex(); }

private:
  struct Line {
    Value original, copy;
    /// The bytes from the last aligned address to its start.
    Int skew;
  };
  Line getLine(Int number) const;
  /// Deals the pieces of all lines to the threads.
  void forEachPiece(Int perLine,
                    function_ref<void(const Line &, Int piece)> body) const;
  void setOriginal(Value array, const Area &area, Int isOneRange);
  void moveElement(Value from, Value to, Int place) const;

  Gpu *g;
  Value array;
  int64_t elementBytes;
  Value original, copy;
  /// All but the first count bytes. `stride` is the copy's pitch.
  Int lines, length, pitch, stride;
  /// Whether each line has the alignment of its original.
  Int isInPhase;
};

/// The number of elements of an array, on the host.
Int countElements(Host &h, Value array);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_STAGING_COPY_H
