//===- HostAllocator.cpp - Host memory for arrays -------------------------===//
//
// Small blocks come from malloc, whose per-thread cache makes a loop of tiny
// kernels cheap; aligned_alloc bypasses that cache. Large blocks are mapped, on
// huge pages where there are any, and counted against the machine's memory.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/HostDevice.h"
#include "ControlGroup.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>

namespace acc::rt {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kLargeBytes = int64_t{1} << 20;
/// From here on, asking the kernel what is free costs nothing by comparison.
constexpr int64_t kHugeBytes = int64_t{1} << 28;
constexpr size_t kMaxSpares = 8;

/// The bytes in large blocks, over every allocator of the process.
std::atomic<int64_t> mappedBytes;

Error outOfMemory(int64_t bytes) {
  return {ACC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate ", bytes,
          " bytes on the host"};
}

/// What other processes, and the rest of this one, have left.
int64_t readAvailableBytes() {
  std::ifstream file("/proc/meminfo");
  std::string word;
  int64_t kibibytes = 0;
  while (file >> word)
    if (word == "MemAvailable:" && file >> kibibytes)
      return kibibytes * 1024;
  return HostAllocator::getCapacity();
}

/// The byte before a small block says how far it lies from malloc's pointer.
void *allocateSmall(int64_t bytes) {
  auto *base = static_cast<uint8_t *>(std::malloc(bytes + (2 * kAlignment)));
  if (!base)
    throw outOfMemory(bytes);
  size_t offset = kAlignment - (reinterpret_cast<uintptr_t>(base) % kAlignment);
  base[offset - 1] = offset;
  return base + offset;
}

void deallocateSmall(void *data) {
  auto *aligned = static_cast<uint8_t *>(data);
  std::free(aligned - aligned[-1]);
}

} // namespace

void *HostAllocator::map(int64_t bytes) {
  bool fits = (mappedBytes += bytes) <= getCapacity() &&
              (bytes < kHugeBytes || bytes <= readAvailableBytes());
  void *data = fits ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                    : MAP_FAILED;
  if (data == MAP_FAILED) {
    mappedBytes -= bytes;
    throw outOfMemory(bytes);
  }
  madvise(data, bytes, MADV_HUGEPAGE); // Only a hint, so it may fail.
  return data;
}

void HostAllocator::unmap(void *data, int64_t bytes) {
  munmap(data, bytes);
  mappedBytes -= bytes;
}

int64_t HostAllocator::getCapacity() {
  static const int64_t capacity =
      std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
               ControlGroup().getMemoryBytes());
  return capacity;
}

void *HostAllocator::allocate(int64_t bytes) {
  return bytes < kLargeBytes ? allocateSmall(bytes) : allocateLarge(bytes);
}

void *HostAllocator::allocateLarge(int64_t bytes) {
  std::scoped_lock lock(mutex);
  auto spare = std::ranges::find(spares, bytes, &Block::bytes);
  if (spare != spares.end()) {
    void *data = spare->data;
    spares.erase(spare);
    return data;
  }
  // Spares must never raise the peak, or make an allocation fail.
  dropSpares();
  return map(bytes);
}

void HostAllocator::deallocate(void *data, int64_t bytes) {
  if (bytes < kLargeBytes) {
    deallocateSmall(data);
    return;
  }
  std::scoped_lock lock(mutex);
  int64_t spareBytes = bytes;
  for (const Block &spare : spares)
    spareBytes += spare.bytes;
  if (spares.size() < kMaxSpares && spareBytes <= getCapacity() / 8)
    spares.push_back({.data = data, .bytes = bytes});
  else
    unmap(data, bytes);
}

void HostAllocator::dropSpares() {
  for (const Block &spare : spares)
    unmap(spare.data, spare.bytes);
  spares.clear();
}

} // namespace acc::rt
