//===- Interrupter.h - Ending a call from outside ---------------*- C++ -*-===//
//
// What the C API hands out as `acc_interrupter`. The host's part of a call asks
// it between kernels. A kernel cannot, so the request is also stored to a word
// that the kernel reads. That takes no call to the driver, and thus works from
// a signal handler, wherever the calling thread is blocked.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_INTERRUPTER_H
#define ACCDIALECT_RUNTIME_INTERRUPTER_H

#include <atomic>
#include <cstdint>

namespace acc::rt {

class Interrupter {
public:
  /// The one that this thread's calls watch, or null.
  static Interrupter *getWatched();
  static void setWatched(Interrupter *interrupter);

  /// Is async-signal-safe, and cannot be undone.
  void interrupt() noexcept;
  /// Throws if it has been interrupted.
  void check() const;

  /// While this lives, an interruption, even an earlier one, sets the word to
  /// 1. For the watching thread only.
  class Relay {
  public:
    Relay(Interrupter &source, int32_t &word)
        : source(source), outer(source.relayTo(&word)) {}
    Relay(const Relay &) = delete;
    Relay &operator=(const Relay &) = delete;
    ~Relay() { source.relayTo(outer); }

  private:
    Interrupter &source;
    int32_t *outer; ///< Of the call whose native routine makes this one.
  };

private:
  /// Returns the last word, to which nothing is stored any more.
  int32_t *relayTo(int32_t *next);

  std::atomic<bool> isInterrupted = false;
  std::atomic<int32_t *> word = nullptr;
  /// The threads that may be about to store to the word.
  std::atomic<int32_t> writers = 0;
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_INTERRUPTER_H
