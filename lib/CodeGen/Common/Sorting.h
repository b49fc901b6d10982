//===- Sorting.h - The pieces of a sort that skeletons use ------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_COMMON_SORTING_H
#define ACC_LIB_CODEGEN_COMMON_SORTING_H

#include "Stages.h"

#include "AccDialect/Analysis/Operator.h"

namespace mlir::accel {

/// A radix sort takes a byte of the key at a time.
inline constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;

/// Null unless the kernel sorts.
SortStageOp findSort(KernelOp kernel);
/// The digits of its key.
int countPlaces(SortStageOp op);
/// One of them as an `i32`, counted from the least significant.
Int getDigit(Emitter &e, ValueRange key, Int place);

/// Emits the functions of a sort for one row.
///
/// What moves between the passes of a radix sort is a record. That is the
/// element itself, or if it is much larger than its key, the key and the
/// position.
class SortedRow {
public:
  SortedRow(Emitter &e, const Frame &frame, Int number);

  Values read(Int position) const;
  Values getKey(ValueRange element) const;
  void write(Int rank, ValueRange element) const;

  static SmallVector<Type> getRecordTypes(SortStageOp op);
  static bool isKeyField(SortStageOp op, size_t field);
  Values readRecord(Int position) const;
  Values getRecordKey(ValueRange record) const;
  void writeRecord(Int rank, ValueRange record) const;

  mutable SortStageOp op;
  Int length, count;

private:
  Emitter &e;
  IRMapping scope;
};

/// A column of `cells` for each field. They are a multiple of 8.
struct RecordArray {
  static Int pad(Int cells) { return cells.ceilDiv(8) * 8; }
  Values load(Int cell) const;
  void store(Int cell, ValueRange record) const;
  Value locate(size_t field, Int cell) const;
  /// The array that lies so many after this one.
  RecordArray skip(Int arrays) const;
  /// The same array, counted from one of its cells.
  RecordArray from(Int cell) const { return {e, fields, memory, cells, cell}; }

  MemoryEmitter *e;
  TypeRange fields;
  Value memory;
  Int cells;
  Value first = nullptr;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_SORTING_H
