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
#include <utility>

namespace acc::rt {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kLargeBytes = int64_t{1} << 20;
/// Large blocks are multiples of this, as are the pages of any system.
constexpr int64_t kPageRun = int64_t{1} << 18;
/// From here on, asking the kernel what is free costs nothing by comparison.
constexpr int64_t kHugeBytes = int64_t{1} << 28;
constexpr size_t kMaxSpares = 8;

/// The bytes in large blocks, over every allocator of the process.
std::atomic<int64_t> mappedBytes;

Error outOfMemory(int64_t bytes) {
  return {ACC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate ", bytes,
          " bytes on the host"};
}

/// An array that grows a little on each turn of a loop then fits its spare.
int64_t roundUp(int64_t bytes) { return (bytes + kPageRun - 1) & -kPageRun; }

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
  if (bytes < kLargeBytes)
    return allocateSmall(bytes);
  if (bytes > getCapacity())
    throw outOfMemory(bytes);
  return allocateLarge(roundUp(bytes));
}

/// Takes the start of the smallest spare that is large enough.
void *HostAllocator::allocateLarge(int64_t bytes) {
  std::scoped_lock lock(mutex);
  auto spare = std::ranges::min_element(spares, {}, [&](const Block &each) {
    return std::pair(each.bytes < bytes, each.bytes);
  });
  if (spare == spares.end() || spare->bytes < bytes) {
    // Spares must never raise the peak, or make an allocation fail.
    dropSpares();
    return map(bytes);
  }
  char *data = spare->data;
  *spare = {data + bytes, spare->bytes - bytes};
  if (spare->bytes == 0)
    spares.erase(spare);
  return data;
}

void HostAllocator::deallocate(void *data, int64_t bytes) {
  if (bytes < kLargeBytes)
    deallocateSmall(data);
  else
    deallocateLarge({static_cast<char *>(data), roundUp(bytes)});
}

void HostAllocator::deallocateLarge(Block freed) {
  std::scoped_lock lock(mutex);
  int64_t spareBytes = freed.bytes;
  Block joined = freed;
  auto adjoins = [&](const Block &spare) {
    return spare.data + spare.bytes == freed.data ||
           freed.data + freed.bytes == spare.data;
  };
  for (const Block &spare : spares) {
    spareBytes += spare.bytes;
    if (adjoins(spare))
      joined = {std::min(joined.data, spare.data), joined.bytes + spare.bytes};
  }
  if (spareBytes > getCapacity() / 8 ||
      (spares.size() == kMaxSpares && joined.bytes == freed.bytes)) {
    unmap(freed.data, freed.bytes);
    return;
  }
  std::erase_if(spares, adjoins);
  spares.push_back(joined);
}

void HostAllocator::dropSpares() {
  for (const Block &spare : spares)
    unmap(spare.data, spare.bytes);
  spares.clear();
}

} // namespace acc::rt
