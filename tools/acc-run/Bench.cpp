//===- Bench.cpp - Timing a program ---------------------------------------===//
//
// A round is a run of back-to-back calls between two events, so the host's work
// for one call overlaps the device's for the one before, as in a real program.
// Each call allocates and frees its results.
//
//===----------------------------------------------------------------------===//

#include "Bench.h"

#include <algorithm>
#include <chrono>

namespace acc::tool {
namespace {

constexpr int kRounds = 7;
/// Long enough for a GPU's clocks to rise.
constexpr double kWarmUpSeconds = 0.1;
/// A round has enough calls to last this long, and at least `kMinCalls` unless
/// one alone outlasts the warm-up.
constexpr double kRoundSeconds = 0.002;
constexpr int kMinCalls = 5;

Event record(acc_context &context) {
  acc_event *event = nullptr;
  check(acc_event_record(&context, nullptr, &event));
  return Event(event);
}

/// Warms up, and returns how many calls make a round.
int calibrate(acc_context &context, const auto &call) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  int calls = 0;
  while (Clock::now() - start < std::chrono::duration<double>(kWarmUpSeconds) ||
         calls == 0) {
    call();
    check(acc_synchronize(&context, nullptr));
    ++calls;
  }
  if (calls == 1)
    return 1;
  return std::max(static_cast<int>(calls * kRoundSeconds / kWarmUpSeconds),
                  kMinCalls);
}

void measure(acc_context &context, const char *label, int64_t bytes,
             const auto &call) {
  int calls = calibrate(context, call);
  std::vector<double> times(kRounds);
  for (double &seconds : times) {
    Event start = record(context);
    for (int i = 0; i < calls; ++i)
      call();
    Event end = record(context);
    check(acc_event_elapsed(start.get(), end.get(), &seconds));
    seconds /= calls;
  }
  std::ranges::sort(times);
  double median = times[kRounds / 2];
  std::fprintf(
      stderr, "%-15s %10.4f ms %9.1f GB/s  (median of %d x %d calls)\n", label,
      median * 1e3, static_cast<double>(bytes) / median / 1e9, kRounds, calls);
}

} // namespace

void bench(acc_context &context, const acc_program &program,
           std::span<const acc_array> inputs) {
  int64_t bytes = 0;
  std::vector<Buffer> uploads;
  std::vector<acc_array> resident(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (acc_program_argument(&program, i)->is_scalar)
      continue;
    acc_buffer *buffer = nullptr;
    check(acc_buffer_create(&context, nullptr, &inputs[i], &buffer));
    uploads.emplace_back(buffer);
    resident[i] = *acc_buffer_array(buffer);
    bytes += rt::countBytes(inputs[i]);
  }

  std::vector<HostArray> downloads;
  for (const Buffer &result : run(context, program, resident))
    bytes += downloads.emplace_back(*result).countBytes();
  measure(context, "without copies:", bytes,
          [&] { run(context, program, resident); });

  uploads.clear();
  measure(context, "with copies:", bytes, [&] {
    std::vector<Buffer> results = run(context, program, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      // An extent may depend on the order of a float sum, and so vary.
      HostArray &host = downloads[i];
      if (rt::countBytes(*acc_buffer_array(results[i].get())) >
          host.countBytes())
        host = HostArray(*results[i]);
      else
        check(acc_buffer_read(results[i].get(), host.getView().data,
                              host.countBytes()));
    }
  });
}

} // namespace acc::tool
