//===- gpu_test.cpp - Graphs, busy streams and speed, on a GPU ------------===//
//
// These need the GPU to themselves. Those that time something print it.
//
//===----------------------------------------------------------------------===//

#include "Graph.h"
#include "Setup.h"

#include <array>
#include <chrono>
#include <random>
#include <thread>

using namespace acc;
using namespace test;

namespace {

double time(const auto &body) {
  auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

/// Two inputs of a scan and the CPU's results for them. They alternate, so a
/// tile's total that is left from the last run is wrong.
struct Scans {
  static constexpr size_t kSize = 1 << 24;
  static constexpr int kRuns = 1000;

  Scans() {
    Context cpu({.target = ACC_TARGET_CPU});
    Program model = compile(cpu, "compose");
    std::mt19937 engine(1);
    auto sample = [&] {
      Ints numbers(kSize);
      std::ranges::generate(numbers, [&] { return engine() | 1; });
      return numbers;
    };
    Ints as = sample();
    gains = Buffer(context, view(as), stream);
    for (int i = 0; i < 2; ++i) {
      Ints bs = sample();
      offsets[i] = Buffer(context, view(bs), stream);
      expected[i] = Buffer(
          context, view(read(model.run(cpu, {view(as), view(bs)}))), stream);
    }
  }

  void checkResult(const Buffer &found, int run) const {
    CHECK(read(differences.run(context, {found, expected[run % 2]},
                               stream))[0] == 0);
    if (run == 0)
      CHECK(read(differences.run(context, {found, expected[1]}, stream))[0] >
            0);
  }

  Context context = createContext();
  Program scan = compile(context, "compose", /*isChecked=*/false);
  Program differences = compile(context, "differences");
  Stream stream{context, {.non_blocking = true}};
  Buffer gains;
  std::array<Buffer, 2> offsets, expected;
};

void testScanBesideBusyStream() {
  Scans s;
  std::jthread rival([&](const std::stop_token &token) {
    Stream urgent(s.context, {.non_blocking = true, .priority = -1});
    while (!token.stop_requested()) {
      for (int i = 0; i < 16; ++i)
        s.scan.run(s.context, {s.offsets[0], s.gains}, urgent);
      urgent.synchronize();
    }
  });
  for (int run = 0; run < Scans::kRuns; ++run)
    s.checkResult(
        s.scan.run(s.context, {s.gains, s.offsets[run % 2]}, s.stream)[0], run);
}

void testScanFromGraph() {
  Scans s;
  PrimaryContext primary;
  Buffer input(s.context, s.offsets[0].getArray(), s.stream);
  std::vector<Buffer> scanned, counted;
  Graph graph(s.stream, [&] {
    scanned = s.scan.run(s.context, {s.gains, input}, s.stream);
    counted =
        s.differences.run(s.context, {scanned[0], s.expected[0]}, s.stream);
  });
  for (int run = 0; run < Scans::kRuns; ++run) {
    callDriver("cuMemcpyAsync", input.getArray().data,
               s.offsets[run % 2].getArray().data, 4 * Scans::kSize,
               s.stream.get());
    graph.replay();
    s.checkResult(scanned[0], run);
    CHECK((read(counted)[0] == 0) == (run % 2 == 0));
  }
}

/// 100 items of 256 MB go up and come down. The copies alone run on two streams
/// with nothing between them, to pinned memory.
void checkStreamingSpeed(bool isPinned) {
  constexpr int kItems = 100;
  constexpr size_t kSize = 64'000'000;
  Context context = createContext();
  PrimaryContext primary;
  Program program = compile(context, "increment");
  Ints pageable = count(0, kSize);
  Buffer pinned = Buffer::pinned(context, view(pageable));
  acc_array input = isPinned ? pinned.getArray() : view(pageable);

  Stream up(context, {.non_blocking = true});
  Stream down(context, {.non_blocking = true});
  Buffer to(context, input, up);
  Buffer from(context, input, down);
  Buffer landing = Buffer::pinned(context, input);
  double copies = time([&] {
    for (int i = 0; i < kItems; ++i) {
      callDriver("cuMemcpyHtoDAsync_v2", to.getArray().data, input.data,
                 4 * kSize, up.get());
      callDriver("cuMemcpyDtoHAsync_v2", landing.getArray().data,
                 from.getArray().data, 4 * kSize, down.get());
    }
    up.synchronize();
    down.synchronize();
  });

  Pipeline pipeline(context, program);
  auto streamAll = [&] {
    for (int pushed = 0; pushed < kItems || pipeline.countPending() > 0;) {
      if (pushed < kItems && !pipeline.isFull()) {
        pipeline.push({input});
        ++pushed;
      } else {
        CHECK(pipeline.pop()[0].getData<int32_t>()[kSize - 1] ==
              int32_t{kSize});
      }
    }
  };
  double first = time(streamAll);
  double again = time(streamAll);
  std::printf("%s inputs: copies alone %.3f s; pipeline %.3f s (%.2fx), and "
              "%.3f s (%.2fx) when it had yet to pin its memory\n",
              isPinned ? "pinned" : "pageable", copies, again, again / copies,
              first, first / copies);
  std::fflush(stdout);
  CHECK(again <= 1.15 * copies);
}

void testPinnedStreamingSpeed() { checkStreamingSpeed(true); }
void testPageableStreamingSpeed() { checkStreamingSpeed(false); }

void testCallSpeed() {
  constexpr int kCalls = 20000;
  Context context = createContext();
  Program dot = compile(context, "dot");
  Buffer ones(context, view(Ints(1024, 1)));
  std::vector<acc_array> inputs{ones, ones};
  CHECK(read(dot.run(context, inputs))[0] == 1024);
  std::array<double, 5> rounds{};
  for (double &seconds : rounds)
    seconds = time([&] {
      for (int i = 0; i < kCalls; ++i)
        dot.run(context, inputs);
      context.synchronize();
    });
  std::ranges::sort(rounds);
  double microseconds = rounds[2] / kCalls * 1e6;
  std::printf("a dot of 1,024 elements: %.2f us a call\n", microseconds);
  std::fflush(stdout);
  CHECK(microseconds < 10);
}

} // namespace

int main(int argc, char **argv) {
  return runMain(argc, argv,
                 {{"scan-beside-busy-stream", testScanBesideBusyStream},
                  {"scan-from-graph", testScanFromGraph},
                  {"pinned-streaming-speed", testPinnedStreamingSpeed},
                  {"pageable-streaming-speed", testPageableStreamingSpeed},
                  {"call-speed", testCallSpeed}});
}
