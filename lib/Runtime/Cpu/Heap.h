//===- Heap.h - The arrays of one call --------------------------*- C++ -*-===//
//
// Compiled code counts references to arrays, and arrays count references to
// their storage: two share one when a kernel overwrites its operand, or a
// vector is truncated. A call runs on one thread, so no count is atomic.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_HEAP_H
#define ACCDIALECT_LIB_RUNTIME_HEAP_H

#include "AccDialect/Runtime/Buffer.h"
#include "Runtime/Cuda/Batcher.h"

#include <list>
#include <vector>

namespace acc::rt {

enum class Ownership : uint8_t {
  Heap,     ///< Freed with its last array.
  ReadOnly, ///< An input or a constant.
  Output    ///< The caller's, to be written.
};

struct Storage {
  void *data;
  int64_t bytes;
  Ownership ownership;
  int32_t arrays = 0;
  std::list<Storage>::iterator position;
};

struct Array : ArrayHeader {
  acc_dtype dtype;
  int32_t rank;
  int64_t references = 1;
  Storage *storage;
  std::list<Array>::iterator position;
  /// The bytes around the host's last read, until the array is updated.
  std::vector<char> window;
  int64_t windowStart = 0;

  acc_array getView() const;
  /// Whether nothing else in the call can see the elements.
  bool isUnique() const { return references == 1 && storage->arrays == 1; }
  /// Whether nothing outside the call can either.
  bool isPrivate() const {
    return isUnique() && storage->ownership == Ownership::Heap;
  }
};

/// Every array that a method returns comes with one reference. A `shape` is an
/// array whose `data` is ignored.
class Heap {
public:
  Heap(Context &context, Batcher &batcher, Stream stream)
      : context(context), batcher(batcher), stream(stream) {}
  Heap(const Heap &) = delete;
  Heap &operator=(const Heap &) = delete;
  /// Frees what a failed call has left.
  ~Heap();

  Array &allocate(const acc_array &shape);
  /// Wraps memory that belongs to someone else.
  Array &borrow(const acc_array &view, Ownership ownership);
  /// Another array at the start of the same storage.
  Array &alias(Array &array, const acc_array &shape);
  /// Trades a reference for a private copy of the array's first elements.
  Array &copy(Array &array, const acc_array &shape);
  /// Trades the reference to a private array for a buffer.
  std::unique_ptr<Buffer> detach(Array &array);
  void release(Array &array);

  size_t countArrays() const { return arrays.size(); }

private:
  Storage &addStorage(void *data, int64_t bytes, Ownership ownership);
  Array &addArray(Storage &storage, const acc_array &shape);

  Context &context;
  Batcher &batcher;
  Stream stream;
  std::list<Storage> storages;
  std::list<Array> arrays;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_HEAP_H
