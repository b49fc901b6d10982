//===- Buffer.h - An array that outlives a call -----------------*- C++ -*-===//
//
// What the C API hands out as `acc_buffer`.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_BUFFER_H
#define ACCDIALECT_RUNTIME_BUFFER_H

#include "AccDialect/Runtime/Context.h"

namespace acc::rt {

class Buffer {
public:
  /// Takes over `array.data`, which is `capacity` bytes from the context.
  Buffer(Context &context, Stream stream, const acc_array &array,
         int64_t capacity);
  /// Views host memory that `owner` keeps alive.
  Buffer(const acc_array &array, std::shared_ptr<void> owner);
  /// Holds a scalar, on the host.
  Buffer(acc_dtype dtype, Slot scalar);
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer();

  /// As `acc_buffer_create`.
  static std::unique_ptr<Buffer> create(Context &context, Stream stream,
                                        const acc_array &like);
  /// As `acc_buffer_create_pinned`.
  static std::unique_ptr<Buffer> createPinned(Context &context,
                                              const acc_array &like);

  const acc_array &getArray() const { return array; }
  /// As `acc_buffer_read`.
  void read(void *host, size_t room) const;
  /// As `acc_buffer_write`.
  void write(const acc_array &source, Stream writer);
  /// As `acc_buffer_share`.
  void share(Stream reader);

private:
  /// Copies an array that has been validated.
  void fill(const acc_array &source, Stream writer);
  /// Keeps the memory from reuse while the reader's work may need it.
  void outlast(Stream reader) const;

  std::shared_ptr<Context> context; ///< Null for a buffer on the host.
  std::shared_ptr<void> owner;
  Stream stream = nullptr;
  acc_array array;
  int64_t capacity = 0;
  Slot scalar = 0;
  Mutex mutex;
  std::set<Stream> readers;
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_BUFFER_H
