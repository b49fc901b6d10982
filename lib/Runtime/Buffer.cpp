//===- Buffer.cpp - An array that outlives a call -------------------------===//
//
// Creating, reading and freeing a buffer are all ordered on its stream.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Buffer.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"
#include "PinnedMemory.h"
#include "Validation.h"

#include <cstring>

namespace acc::rt {

static constexpr Subject kSubject{.noun = "the array"};

Buffer::Buffer(Context &context, Stream stream, const acc_array &array,
               int64_t capacity)
    : context(context.shared_from_this()), stream(stream), array(array),
      capacity(capacity) {}

Buffer::Buffer(const acc_array &array, std::shared_ptr<void> owner)
    : owner(std::move(owner)), array(array) {
  this->array.memory = ACC_MEMORY_HOST;
}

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
  validateShape(like, kSubject);
  if (like.data)
    validateData(like, kSubject, device);
  bool isUpload = like.data && like.memory == ACC_MEMORY_HOST;
  if (isUpload)
    device.checkCanWait(stream, "copy an array from the host");

  acc_array array = makeArray(like.dtype, getExtents(like));
  array.memory = ACC_MEMORY_DEVICE;
  auto buffer = std::make_unique<Buffer>(context, stream, array, 0);
  int64_t bytes = countBytes(array);
  buffer->array.data = context.allocate(bytes, stream);
  buffer->capacity = bytes;
  if (!like.data)
    return buffer;

  context.copy(buffer->array.data, like.data, bytes,
               isUpload ? Direction::HostToDevice : Direction::WithinDevice,
               stream);
  if (isUpload)
    device.synchronize(stream);
  return buffer;
}

std::unique_ptr<Buffer> Buffer::createPinned(Context &context,
                                             const acc_array &like) {
  validateShape(like, kSubject);
  if (like.data && like.memory != ACC_MEMORY_HOST)
    throw invalidArgument("a pinned buffer is filled only from the host");
  if (like.data)
    validateData(like, kSubject, context.getDevice());

  acc_array array = makeArray(like.dtype, getExtents(like));
  int64_t bytes = countBytes(array);
  std::shared_ptr<void> memory = allocatePinned(context, bytes);
  array.data = memory.get();
  if (like.data && bytes > 0)
    std::memcpy(array.data, like.data, bytes);
  return std::make_unique<Buffer>(array, std::move(memory));
}

void Buffer::read(void *host, size_t room) const {
  int64_t bytes = countBytes(array);
  if (bytes == 0)
    return;
  if (!host || room < static_cast<size_t>(bytes))
    throw invalidArgument("expected room for ", bytes, " bytes, found ",
                          host ? concat(room) : "a null pointer");
  if (!context) {
    std::memcpy(host, array.data, bytes);
    return;
  }
  DeviceScope scope(context->getDevice());
  context->getDevice().checkCanWait(stream, "read a buffer");
  context->copy(host, array.data, bytes, Direction::DeviceToHost, stream);
  context->getDevice().synchronize(stream);
}

} // namespace acc::rt
