//===- Sorting.cpp - The pieces of a sort that skeletons use --------------===//

#include "Sorting.h"

using namespace mlir;
using namespace mlir::accel;

SortStageOp accel::findSort(KernelOp kernel) {
  auto sorts = kernel.getOps<SortStageOp>();
  return sorts.empty() ? nullptr : *sorts.begin();
}

int accel::countPlaces(SortStageOp op) {
  return static_cast<int>(getStorageSize(getYielded(op.getKey()).getTypes()));
}

Int accel::getDigit(Emitter &e, ValueRange key, Int place) {
  Int digit;
  for (Value word : llvm::reverse(key)) {
    int64_t places = getStorageSize(word.getType());
    Int own =
        (e(word) >> ((place & (places - 1)) * kDigitBits).to(word.getType()))
            .toI32();
    digit = digit ? (place >= 0).select(own, digit) : own;
    place = place - places;
  }
  return digit & (kDigits - 1);
}

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

SortedRow::SortedRow(Emitter &e, const Frame &frame, Int number)
    : op(findSort(frame.kernel)), length(e, frame.lookup(op.getLength())),
      count(e, frame.lookup(op.getCount())), e(e) {
  Row row(e, frame, number);
  row.advance(e.boolean(false));
  scope = std::move(row.scope);
}

Values SortedRow::read(Int position) const {
  return e.apply(op.getReader(), position.toIndex(), scope);
}

Values SortedRow::getKey(ValueRange element) const {
  return e.apply(op.getKey(), element, scope);
}

void SortedRow::write(Int rank, ValueRange element) const {
  e.apply(op.getWriter(), join(rank.toIndex(), element), scope);
}

static bool movesPositions(SortStageOp op) {
  return getStorageSize(op.getKey().getArgumentTypes()) >
         countPlaces(op) + int64_t{sizeof(int64_t)};
}

SmallVector<Type> SortedRow::getRecordTypes(SortStageOp op) {
  if (!movesPositions(op))
    return SmallVector<Type>(op.getKey().getArgumentTypes());
  SmallVector<Type> types(getYielded(op.getKey()).getTypes());
  types.push_back(op.getLength().getType());
  return types;
}

bool SortedRow::isKeyField(SortStageOp op, size_t field) {
  return movesPositions(op) ? field < getYielded(op.getKey()).size()
                            : !op.getKey().getArgument(field).use_empty();
}

Values SortedRow::readRecord(Int position) const {
  Values element = read(position);
  return movesPositions(op) ? join(getKey(element), position.toIndex())
                            : element;
}

Values SortedRow::getRecordKey(ValueRange record) const {
  return movesPositions(op) ? Values(record.drop_back()) : getKey(record);
}

void SortedRow::writeRecord(Int rank, ValueRange record) const {
  write(rank, movesPositions(op) ? read(e(record.back())) : Values(record));
}

//===----------------------------------------------------------------------===//
// Records in memory
//===----------------------------------------------------------------------===//

Value RecordArray::locate(size_t field, Int cell) const {
  Value column =
      e->advanceBytes(memory, cells * getStorageSize(fields.take_front(field)));
  if (first)
    column = e->advance(column, fields[field], first);
  return e->advance(column, fields[field], cell);
}

Values RecordArray::load(Int cell) const {
  Values record;
  for (auto [field, type] : llvm::enumerate(fields))
    record.push_back(e->load(type, locate(field, cell)));
  return record;
}

void RecordArray::store(Int cell, ValueRange record) const {
  for (auto [field, value] : llvm::enumerate(record))
    e->store(value, locate(field, cell));
}

RecordArray RecordArray::skip(Int arrays) const {
  Int bytes = cells * arrays.toIndex() * getStorageSize(fields);
  return {e, fields, e->advanceBytes(memory, bytes), cells};
}
