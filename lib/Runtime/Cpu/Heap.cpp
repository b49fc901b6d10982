//===- Heap.cpp - The arrays of one call ----------------------------------===//
//
// Storage is on the heap's list for as long as it holds memory, so nothing
// leaks wherever a call stops.
//
//===----------------------------------------------------------------------===//

#include "Heap.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"

#include <algorithm>

namespace acc::rt {

acc_array Array::getView() const {
  acc_array view = makeArray(dtype, std::span(extents).first(rank));
  view.data = data;
  view.memory = ACC_MEMORY_DEVICE;
  return view;
}

Heap::~Heap() {
  for (const Storage &storage : storages)
    if (storage.ownership == Ownership::Heap)
      cleanUp([&] { batcher.deallocate(storage.data, storage.bytes); });
}

Storage &Heap::addStorage(void *data, int64_t bytes, Ownership ownership) {
  storages.push_front({.data = data, .bytes = bytes, .ownership = ownership});
  storages.front().position = storages.begin();
  return storages.front();
}

Array &Heap::addArray(Storage &storage, const acc_array &shape) {
  Array &array = arrays.emplace_front();
  array.data = storage.data;
  std::ranges::copy(getExtents(shape), array.extents.begin());
  array.dtype = shape.dtype;
  array.rank = shape.rank;
  array.storage = &storage;
  array.position = arrays.begin();
  ++storage.arrays;
  return array;
}

Array &Heap::allocate(const acc_array &shape) {
  int64_t bytes = countBytes(shape);
  Storage &storage = addStorage(nullptr, 0, Ownership::Heap);
  storage.data = batcher.allocate(bytes);
  storage.bytes = bytes;
  return addArray(storage, shape);
}

Array &Heap::borrow(const acc_array &view, Ownership ownership) {
  return addArray(addStorage(view.data, countBytes(view), ownership), view);
}

Array &Heap::alias(Array &array, const acc_array &shape) {
  return addArray(*array.storage, shape);
}

Array &Heap::copy(Array &array, const acc_array &shape) {
  Array &result = allocate(shape);
  batcher.flush();
  context.copy(result.data, array.data, countBytes(shape),
               Direction::WithinDevice, stream);
  release(array);
  return result;
}

std::unique_ptr<Buffer> Heap::detach(Array &array) {
  auto buffer = std::make_unique<Buffer>(context, stream, array.getView(),
                                         array.storage->bytes);
  storages.erase(array.storage->position);
  arrays.erase(array.position);
  return buffer;
}

void Heap::release(Array &array) {
  if (--array.references > 0)
    return;
  Storage &storage = *array.storage;
  arrays.erase(array.position);
  if (--storage.arrays > 0)
    return;
  Storage freed = storage;
  storages.erase(storage.position);
  if (freed.ownership == Ownership::Heap)
    batcher.deallocate(freed.data, freed.bytes);
}

} // namespace acc::rt
