//===- Interrupter.cpp - Ending a call from outside -----------------------===//
//
// The flag is set before the word. So a call whose kernel has seen the word,
// and left a loop early, is sure to see the flag and fail.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Interrupter.h"

#include "AccDialect/Runtime/Error.h"

#include <thread>

namespace acc::rt {

static thread_local Interrupter *watched = nullptr;

Interrupter *Interrupter::getWatched() { return watched; }
void Interrupter::setWatched(Interrupter *interrupter) {
  watched = interrupter;
}

void Interrupter::interrupt() noexcept {
  isInterrupted = true;
  ++writers;
  if (int32_t *target = word)
    std::atomic_ref(*target).store(1);
  --writers;
}

void Interrupter::check() const {
  if (isInterrupted)
    throw Error(ACC_ERROR_INTERRUPTED, "the call was interrupted");
}

int32_t *Interrupter::relayTo(int32_t *next) {
  int32_t *last = word.exchange(next);
  while (writers > 0)
    std::this_thread::yield();
  if (isInterrupted)
    interrupt();
  return last;
}

} // namespace acc::rt
