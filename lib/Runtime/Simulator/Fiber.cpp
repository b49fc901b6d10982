//===- Fiber.cpp - Stacks, and switching between them ---------------------===//
//
// A stack is address space until it is touched, so each can be generous. A page
// below it turns an overflow into a fault, instead of into another thread's
// data.
//
//===----------------------------------------------------------------------===//

#include "Fiber.h"

#include "AccDialect/Runtime/Error.h"

#include <sys/mman.h>
#include <unistd.h>

namespace acc::sim {
namespace {

constexpr size_t kStackBytes = size_t{512} << 10;
constexpr size_t kCacheLineBytes = 64;

/// Staggers the tops, which would otherwise all compete for one cache set.
void *getTop(std::byte *mapping, size_t index) {
  return mapping + kStackBytes - (index * 5 % 256 * kCacheLineBytes);
}

} // namespace

StackPool::~StackPool() {
  for (std::byte *mapping : mappings)
    munmap(mapping, kStackBytes);
}

void *StackPool::take() {
  if (!idle.empty()) {
    void *top = idle.back();
    idle.pop_back();
    return top;
  }
  void *mapping =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping != MAP_FAILED) {
    if (mprotect(mapping, sysconf(_SC_PAGESIZE), PROT_NONE) == 0) {
      mappings.push_back(static_cast<std::byte *>(mapping));
      return getTop(mappings.back(), mappings.size() - 1);
    }
    munmap(mapping, kStackBytes);
  }
  throw rt::Error(ACC_ERROR_OUT_OF_MEMORY,
                  "out of memory for the stack of a simulated thread");
}

void StackPool::reclaimAll() {
  if (idle.size() == mappings.size())
    return;
  idle.clear();
  for (size_t i = 0; i < mappings.size(); ++i)
    idle.push_back(getTop(mappings[i], i));
}

void Fiber::start(void *stackTop, void (*body)()) {
  this->body = body;
  context = boost::context::detail::make_fcontext(
      stackTop, kStackBytes / 2,
      [](boost::context::detail::transfer_t transfer) {
        arrive(transfer).body();
      });
}

} // namespace acc::sim
