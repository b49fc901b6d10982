//===- Buffer.cpp - An array that outlives a call -------------------------===//
//
// Creating, reading and freeing a buffer are all ordered on its stream.
//
// An event orders two streams only if both are being captured or neither is.
// Otherwise it would draw one into the other's capture, or end that capture.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Buffer.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"
#include "Runtime/Cuda/PinnedMemory.h"
#include "Runtime/Values/Validation.h"

#include <algorithm>
#include <cstring>

namespace acc::rt {

static constexpr Subject kSubject{.noun = "the array"};

/// Holds back later work on `second` until what is now on `first` is done.
static void order(Device &device, Stream first, Stream second) {
  device.awaitEvent(*device.recordEvent(first), second);
}

Buffer::Buffer(Context &context, Stream stream, const acc_array &array,
               int64_t capacity)
    : context(context.shared_from_this()),
      stream(context.getDevice().resolve(stream)), array(array),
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
      for (Stream reader : readers)
        cleanUp([&] { outlast(reader); });
      context->deallocate(array.data, capacity, stream);
    });
}

void Buffer::share(Stream reader) {
  if (capacity == 0 || (!reader && !stream))
    return;
  Device &device = context->getDevice();
  DeviceScope scope(device);
  // What is captured runs later in any case.
  if (device.isCapturing(reader))
    return context->holdForCapture(array.data, reader);
  if (reader != stream)
    order(device, stream, reader);
  std::scoped_lock lock(mutex);
  if (device.resolve(reader) != stream)
    readers.insert(device.resolve(reader));
}

void Buffer::outlast(Stream reader) const {
  Device &device = context->getDevice();
  bool isCaptured = device.isCapturing(reader);
  if (isCaptured == device.isCapturing(stream))
    order(device, reader, stream);
  else if (isCaptured)
    context->holdForCapture(array.data, reader);
  else
    device.synchronize(reader);
}

std::unique_ptr<Buffer> Buffer::create(Context &context, Stream stream,
                                       const acc_array &like) {
  Device &device = context.getDevice();
  DeviceScope scope(device);
  validateShape(like, kSubject);
  if (like.data)
    validateData(like, kSubject, device);

  acc_array array = makeArray(like.dtype, getExtents(like));
  array.memory = ACC_MEMORY_DEVICE;
  auto buffer = std::make_unique<Buffer>(context, stream, array, 0);
  int64_t bytes = countBytes(array);
  buffer->array.data = context.allocate(bytes, stream);
  buffer->capacity = bytes;
  if (like.data)
    buffer->fill(like, stream);
  return buffer;
}

void Buffer::fill(const acc_array &source, Stream writer) {
  bool isUpload = source.memory == ACC_MEMORY_HOST;
  if (isUpload)
    context->getDevice().checkCanWait(writer, "copy an array from the host");
  context->copy(array.data, source.data, countBytes(array),
                isUpload ? Direction::HostToDevice : Direction::WithinDevice,
                writer);
  if (isUpload)
    context->getDevice().synchronize(writer);
}

void Buffer::write(const acc_array &source, Stream writer) {
  if (!context)
    throw invalidArgument("a buffer on the host is written through its array");
  Device &device = context->getDevice();
  DeviceScope scope(device);
  validateShape(source, kSubject);
  if (source.dtype != array.dtype ||
      !std::ranges::equal(getExtents(source), getExtents(array)))
    throw invalidArgument("expected ", describe(array), ", found ",
                          describe(source));
  validateData(source, kSubject, device);
  share(writer);
  if (device.isCapturing(writer))
    return fill(source, writer);

  std::unique_lock lock(mutex);
  std::set<Stream> others = readers;
  lock.unlock();
  others.insert(stream);
  others.erase(writer);
  for (Stream other : others)
    order(device, other, writer);
  fill(source, writer);
  for (Stream other : others)
    order(device, writer, other);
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
  if (like.data && bytes > 0)
    std::memcpy(memory.get(), like.data, bytes);
  return makePinnedBuffer(context, array, std::move(memory));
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
