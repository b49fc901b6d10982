//===- Fork.cpp - What a forked child inherits ----------------------------===//
//
// The barrier is a readers' lock, which `fork` takes as the writer.
//
// Page-locked memory is either missing in a child or shared with the parent,
// whose next item would overwrite it. So the parent copies it into ordinary
// pages just before the fork, and the child moves those into its place.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Fork.h"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <list>

namespace acc::rt {
namespace {

struct PinnedBlock {
  void *data;
  size_t bytes;
  void *copy = MAP_FAILED;
};

pthread_rwlock_t barrier = PTHREAD_RWLOCK_INITIALIZER;
/// The forks between the first process and this one.
std::atomic<uint32_t> depth;
Mutex blocksMutex;

/// Never destroyed, as buffers may be freed while the process exits.
std::list<PinnedBlock> &getBlocks() {
  static auto *blocks = new std::list<PinnedBlock>;
  return *blocks;
}

void beforeFork() {
  pthread_rwlock_wrlock(&barrier);
  for (PinnedBlock &block : getBlocks()) {
    block.copy = mmap(nullptr, block.bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block.copy != MAP_FAILED)
      std::memcpy(block.copy, block.data, block.bytes);
  }
}

void resumeParent() {
  for (const PinnedBlock &block : getBlocks())
    if (block.copy != MAP_FAILED)
      munmap(block.copy, block.bytes);
  pthread_rwlock_unlock(&barrier);
}

void startChild() {
  for (const PinnedBlock &block : getBlocks())
    if (block.copy != MAP_FAILED)
      mremap(block.copy, block.bytes, block.bytes,
             MREMAP_MAYMOVE | MREMAP_FIXED, block.data);
  ++depth;
  // The writer is known by its thread's id, which has changed.
  pthread_rwlock_init(&barrier, nullptr);
}

[[gnu::constructor]] void registerHandlers() {
  pthread_atfork(beforeFork, resumeParent, startChild);
}

} // namespace

void ForkBarrier::lock() { pthread_rwlock_rdlock(&barrier); }
void ForkBarrier::unlock() { pthread_rwlock_unlock(&barrier); }

Origin::Origin() : forks(depth) {}
bool Origin::isInherited() const { return forks != depth; }

std::shared_ptr<void> copyToChildren(std::shared_ptr<void> memory,
                                     int64_t bytes) {
  void *data = memory.get();
  std::unique_lock lock(blocksMutex);
  auto block = getBlocks().insert(
      getBlocks().end(), {.data = data, .bytes = static_cast<size_t>(bytes)});
  lock.unlock();
  return {data, [block, memory = std::move(memory)](void *) {
            std::scoped_lock erasing(blocksMutex);
            getBlocks().erase(block);
          }};
}

} // namespace acc::rt
