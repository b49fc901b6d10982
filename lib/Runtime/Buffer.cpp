//===- Buffer.cpp - An array that outlives a call -------------------------===//
//
// Creating, reading and freeing a buffer are all ordered on its stream.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Buffer.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"
#include "Validation.h"

#include <cstring>

namespace acc::rt {

Buffer::Buffer(Context &context, Stream stream, const acc_array &array,
               int64_t capacity)
    : context(context.shared_from_this()), stream(stream), array(array),
      capacity(capacity) {}

Buffer::Buffer(acc_dtype dtype, Slot scalar)
    : array(makeArray(dtype, {})), scalar(scalar) {
  array.data = &this->scalar;
}

Buffer::~Buffer() {
  if (capacity > 0)
    cleanUp([&] {
      DeviceScope scope(context->getDevice());
      context->deallocate(array.data, capacity, stream);
    });
}

std::unique_ptr<Buffer> Buffer::create(Context &context, Stream stream,
                                       const acc_array &like) {
  Device &device = context.getDevice();
  DeviceScope scope(device);
  constexpr Subject kSubject{.noun = "the array"};
  validateShape(like, kSubject);
  if (like.data)
    validateData(like, kSubject, device);

  acc_array array = makeArray(like.dtype, getExtents(like));
  array.memory = ACC_MEMORY_DEVICE;
  auto buffer = std::make_unique<Buffer>(context, stream, array, 0);
  int64_t bytes = countBytes(array);
  buffer->array.data = context.allocate(bytes, stream);
  buffer->capacity = bytes;
  if (!like.data)
    return buffer;

  bool isUpload = like.memory == ACC_MEMORY_HOST;
  context.copy(buffer->array.data, like.data, bytes,
               isUpload ? Direction::HostToDevice : Direction::WithinDevice,
               stream);
  if (isUpload)
    device.synchronize(stream);
  return buffer;
}

void Buffer::read(void *host, size_t room) const {
  int64_t bytes = countBytes(array);
  if (bytes == 0)
    return;
  if (!host || room < static_cast<size_t>(bytes))
    throw invalidArgument("expected room for ", bytes, " bytes, found ",
                          host ? concat(room) : "a null pointer");
  if (!context) {
    std::memcpy(host, &scalar, bytes);
    return;
  }
  DeviceScope scope(context->getDevice());
  context->copy(host, array.data, bytes, Direction::DeviceToHost, stream);
  context->getDevice().synchronize(stream);
}

} // namespace acc::rt
