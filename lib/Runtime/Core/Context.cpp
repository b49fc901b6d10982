//===- Context.cpp - What calls on a device share -------------------------===//
//
// The mutex guards only the tables. It is never held while waiting for a
// device.
//
// Unloading a program waits for the whole GPU, which would end any capture, and
// a garbage collector may free a program during one. So it is only retired, and
// unloaded when another is loaded or memory runs out. Both wait in any case.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Context.h"

#include "AccDialect/Runtime/Error.h"
#include "FailureChannel.h"

namespace acc::rt {
namespace {

/// What `Device::allocate` promises, and so what a hook is held to.
constexpr uintptr_t kHookAlignment = 64;
size_t padForHook(int64_t bytes) { return (bytes + 3) / 4 * 4; }

} // namespace

Context::Context(std::unique_ptr<Device> device, acc_allocator hook)
    : device(std::move(device)), hook(hook) {
  if (!hook.allocate != !hook.deallocate)
    throw invalidArgument(
        "an allocator needs both `allocate` and `deallocate`");
}

Context::~Context() = default;

void *Context::allocateFromHook(int64_t bytes, Stream stream) const {
  void *data = hook.allocate(hook.user_data, padForHook(bytes), stream);
  if (!data)
    throw Error(ACC_ERROR_OUT_OF_MEMORY,
                "out of memory: the allocator refused ", bytes, " bytes");
  if (reinterpret_cast<uintptr_t>(data) % kHookAlignment == 0)
    return data;
  hook.deallocate(hook.user_data, data, padForHook(bytes), stream);
  throw invalidArgument("the allocator gave memory that is not aligned to ",
                        kHookAlignment, " bytes");
}

void *Context::allocate(int64_t bytes, Stream stream) {
  if (bytes == 0)
    return nullptr;
  void *data = allocateUncounted(bytes, stream);
  countAllocation(bytes);
  return data;
}

void *Context::allocateUncounted(int64_t bytes, Stream stream) {
  if (hook.allocate)
    return allocateFromHook(bytes, stream);
  try {
    return device->allocate(bytes, stream);
  } catch (const Error &error) {
    if (error.getStatus() != ACC_ERROR_OUT_OF_MEMORY || !unloadRetired(stream))
      throw;
  }
  return device->allocate(bytes, stream);
}

void Context::countAllocation(int64_t bytes) {
  ++allocations;
  int64_t live = liveBytes += bytes;
  int64_t peak = peakBytes;
  while (peak < live && !peakBytes.compare_exchange_weak(peak, live)) {
  }
}

void Context::deallocate(void *data, int64_t bytes, Stream stream) {
  if (bytes == 0)
    return;
  countDeallocation(bytes);
  deallocateUncounted(data, bytes, stream);
}

void Context::deallocateUncounted(void *data, int64_t bytes, Stream stream) {
  if (hook.deallocate)
    hook.deallocate(hook.user_data, data, padForHook(bytes), stream);
  else
    device->deallocate(data, bytes, stream);
}

void Context::copy(void *to, const void *from, int64_t bytes,
                   Direction direction, Stream stream) {
  if (bytes == 0)
    return;
  ++(direction == Direction::WithinDevice ? copies : transfers);
  device->copy(to, from, bytes, direction, stream);
}

acc_statistics Context::getStatistics() const {
  return {.size = sizeof(acc_statistics),
          .live_bytes = liveBytes,
          .peak_bytes = peakBytes,
          .allocations = allocations,
          .copies = copies,
          .transfers = transfers,
          .launches = launches};
}

void Context::setRoutine(const std::string &name, NativeRoutine routine) {
  std::scoped_lock lock(mutex);
  routines[name] = routine;
}

NativeRoutine Context::getRoutine(const std::string &name) {
  std::scoped_lock lock(mutex);
  auto found = routines.find(name);
  return found == routines.end() ? NativeRoutine{} : found->second;
}

LoadedProgram &Context::load(const Program &program, Stream stream) {
  std::unique_lock lock(mutex);
  std::unique_ptr<LoadedProgram> &entry = programs[&program];
  bool isNew = !entry;
  if (isNew) {
    program.addUser(weak_from_this());
    entry = std::make_unique<LoadedProgram>(*device, program.getExecutable());
  }
  LoadedProgram &loaded = *entry;
  lock.unlock();
  if (GraphEnd end = device->watchCapture(stream))
    loaded.addCapture(std::move(end));
  else if (isNew)
    unloadRetired(stream);
  return loaded;
}

void Context::retire(const Program &program) {
  std::unique_lock lock(mutex);
  auto entry = programs.extract(&program);
  if (entry && entry.mapped() && device->isCuda())
    retired.push_back(std::move(entry.mapped()));
  lock.unlock();
}

bool Context::unloadRetired(Stream stream) {
  if (device->isCapturing(stream))
    return false;
  std::vector<std::unique_ptr<LoadedProgram>> destroyedUnlocked;
  std::scoped_lock lock(mutex);
  for (std::unique_ptr<LoadedProgram> &program : retired)
    if (!program->isCaptured())
      destroyedUnlocked.push_back(std::move(program));
  return std::erase(retired, nullptr) > 0;
}

void Context::holdForCapture(void *data, Stream stream) {
  if (!hook.allocate)
    device->holdForCapture(data, stream);
}

std::unique_ptr<FailureChannel> Context::takeChannel() {
  std::unique_ptr<FailureChannel> channel;
  if (std::scoped_lock lock(mutex); !channels.empty()) {
    channel = std::move(channels.back());
    channels.pop_back();
  }
  if (!channel)
    channel = std::make_unique<FailureChannel>(*device);
  channel->prepare();
  return channel;
}

void Context::returnChannel(std::unique_ptr<FailureChannel> channel) {
  std::scoped_lock lock(mutex);
  channels.push_back(std::move(channel));
}

} // namespace acc::rt
