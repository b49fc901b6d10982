//===- OldGlibc.cpp - What glibc 2.34 lacks -------------------------------===//
//
// The archives of LLVM and libstdc++ call these functions if they were compiled
// against a later glibc. The definitions are hidden, so they serve only us.
//
//===----------------------------------------------------------------------===//

#include <cstdint>
#include <unistd.h>

extern "C" [[gnu::visibility("hidden")]] uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  getentropy(&bits, sizeof(bits));
  return bits;
}
