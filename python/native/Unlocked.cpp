//===- Unlocked.cpp - Calling the C API without the GIL -------------------===//
//
// Python only notes a signal, and acts on it when the main thread next runs
// bytecode. So for the length of a call, a handler of ours stands in front of
// Python's. That takes system calls, which only interruptible calls pay for.
//
// An interpreter that is ending does not wait for daemon threads. It unwinds
// any that asks for the GIL, which C++ does not survive, and the process then
// destroys the compiler's globals under those that are still at work.
//
//===----------------------------------------------------------------------===//

#include "Unlocked.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>
#include <vector>

namespace acc::python {
namespace {

/// How long the process's exit waits for calls that cannot be interrupted.
constexpr std::chrono::seconds kPatience(10);

unsigned long mainThread = 0;
/// Guarded by the GIL.
std::vector<Unlocked *> calls;

struct sigaction pythonsAction;
std::atomic<acc_interrupter *> listener;
/// The threads that are in `onSignal`, which any thread may run.
std::atomic<int> handlers;

void onSignal(int signal) {
  pythonsAction.sa_handler(signal);
  ++handlers;
  acc_interrupt(listener);
  --handlers;
}

/// Fails if Ctrl-C is ignored, ends the process, or is handled by other code.
bool listen(acc_interrupter *interrupter) {
  sigaction(SIGINT, nullptr, &pythonsAction);
  struct sigaction ours = pythonsAction;
  if (ours.sa_handler == SIG_IGN || ours.sa_handler == SIG_DFL ||
      ours.sa_flags & SA_SIGINFO)
    return false;
  ours.sa_handler = onSignal;
  listener = interrupter;
  sigaction(SIGINT, &ours, nullptr);
  return true;
}

void stopListening() {
  sigaction(SIGINT, &pythonsAction, nullptr);
  listener = nullptr;
  while (handlers > 0)
    std::this_thread::yield();
}

/// A thread that comes too late sleeps until the process ends, as it does by
/// itself from Python 3.14 on.
void takeGil(PyThreadState *thread) {
  struct Parking {
    ~Parking() {
      while (isUnwinding)
        pause();
    }
    bool isUnwinding = true;
  } parking;
  PyEval_RestoreThread(thread);
  parking.isUnwinding = false;
}

/// Only the thread that forked is left, and it is now the main one.
void startChild() {
  mainThread = PyThread_get_thread_ident();
  calls.clear();
  handlers = 0;
  if (listener)
    stopListening();
}

} // namespace

void check(acc_status status) {
  if (status == ACC_OK)
    return;
  PyObject *kind = PyExc_RuntimeError;
  if (status == ACC_ERROR_INDEX)
    kind = PyExc_IndexError;
  else if (status == ACC_ERROR_SIZE || status == ACC_ERROR_INVALID_ARGUMENT)
    kind = PyExc_ValueError;
  else if (status == ACC_ERROR_DIVISION)
    kind = PyExc_ZeroDivisionError;
  else if (status == ACC_ERROR_OVERFLOW)
    kind = PyExc_OverflowError;
  else if (status == ACC_ERROR_OUT_OF_MEMORY)
    kind = PyExc_MemoryError;
  PyErr_Format(kind, "%s", acc_last_error());
  throw nb::python_error();
}

Unlocked::Unlocked(bool isInterruptible) {
  if (isInterruptible) {
    check(acc_interrupter_create(&interrupter));
    acc_interrupter_watch(interrupter);
    hearsSignal =
        PyThread_get_thread_ident() == mainThread && listen(interrupter);
  }
  calls.push_back(this);
  thread = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
  if (hearsSignal)
    stopListening();
  isDone = true;
  takeGil(thread);
  std::erase(calls, this);
  if (interrupter)
    acc_interrupter_free(interrupter);
}

/// No other thread can get the GIL by now, so none leaves `calls`.
void Unlocked::finishAll() {
  using Clock = std::chrono::steady_clock;
  for (const Unlocked *call : calls)
    acc_interrupt(call->interrupter);
  Clock::time_point deadline = Clock::now() + kPatience;
  for (const Unlocked *call : calls)
    while (!call->isDone && Clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void Unlocked::install() {
  mainThread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, startChild);
  Py_AtExit(finishAll);
}

} // namespace acc::python
