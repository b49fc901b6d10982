//===- gpu_test.cpp - Graphs, busy streams and speed, on a GPU ------------===//
//
// These need the GPU to themselves. Those that time something print it.
//
//===----------------------------------------------------------------------===//

#include "Graph.h"
#include "Setup.h"

#include <array>
#include <chrono>
#include <optional>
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

  auto streamAll = [&](Pipeline &pipeline) {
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
  std::optional<Pipeline> pipeline;
  double first = time([&] { streamAll(pipeline.emplace(context, program)); });
  double again = time([&] { streamAll(*pipeline); });
  std::printf("%s inputs: copies alone %.3f s; a new pipeline %.3f s (%.2fx); "
              "the same again %.3f s (%.2fx)\n",
              isPinned ? "pinned" : "pageable", copies, first, first / copies,
              again, again / copies);
  std::fflush(stdout);
  CHECK(first <= 1.15 * copies && again <= 1.15 * copies);
}

/// The version is compiled and loaded during the capture.
void testStridesFromGraph() {
  Context context = createContext();
  Program program = compile(context, "increment", /*isChecked=*/false);
  Stream stream(context, {.non_blocking = true});
  PrimaryContext primary;
  Buffer memory(context, view(count(0, 9)), stream);
  acc_array last = view(memory.getData<int32_t>() + 8, {3}, ACC_MEMORY_DEVICE);
  std::vector<Buffer> results;
  Graph graph(stream, [&] {
    results = program.runStrided(context, {{last, {-4}}}, stream);
  });
  for (int32_t first : {10, 20}) {
    memory.write(view(count(first, 9)), stream);
    graph.replay();
    CHECK(read(results) == Ints{first + 9, first + 5, first + 1});
  }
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

template <typename Element>
struct LoopRun {
  std::vector<Element> result;
  double firstMs, warmMs;
  int64_t launches;
};

template <typename Element>
LoopRun<Element> runLoop(const char *entry, const acc_array &start,
                         int64_t steps, bool usesGraphs) {
  setenv("ACC_CUDA_GRAPHS", usesGraphs ? "1" : "0", 1);
  Context context = createContext();
  Program program = compile(context, entry);
  Buffer input(context, start);
  std::vector<Buffer> results;
  auto run = [&](int64_t count) {
    return 1e3 * time([&] {
             results = program.run(context, {input, view(&count, {})});
             context.synchronize();
           });
  };
  run(11); // Loads the kernels, and is too short for a graph.
  int64_t before = context.getStatistics().launches;
  double first = run(steps);
  int64_t launches = context.getStatistics().launches - before;
  std::array<double, 9> rounds{};
  std::ranges::generate(rounds, [&] { return run(steps); });
  std::ranges::sort(rounds);
  return {results[0].read<Element>(), first, rounds[4], launches};
}

/// Returns the time with graphs as a share of the time without.
template <typename Element>
double compareLoop(const char *entry, std::initializer_list<int64_t> extents,
                   int64_t steps) {
  std::vector<Element> start(std::reduce(extents.begin(), extents.end(),
                                         int64_t{1}, std::multiplies()));
  std::mt19937 engine(1);
  std::ranges::generate(start, [&] { return engine() % 1000; });
  auto plain =
      runLoop<Element>(entry, view(start.data(), extents), steps, false);
  auto batched =
      runLoop<Element>(entry, view(start.data(), extents), steps, true);
  std::printf("%s, %zu elements, %ld steps, %ld launches: %.3f ms with graphs "
              "and %.3f without; at first %.3f and %.3f\n",
              entry, start.size(), steps, plain.launches, batched.warmMs,
              plain.warmMs, batched.firstMs, plain.firstMs);
  std::fflush(stdout);
  CHECK(batched.result == plain.result && batched.result != start);
  return batched.warmMs / plain.warmMs;
}

void testSmallLoopSpeed() {
  std::array shares{compareLoop<float>("relax", {256, 256}, 10000),
                    compareLoop<int32_t>("stir", {4096}, 10000),
                    compareLoop<int32_t>("stir", {100000}, 10000),
                    compareLoop<int32_t>("hash_steps", {4096}, 10000)};
  CHECK(std::ranges::max(shares) < 1);
}

void testOtherLoopSpeed() {
  std::array shares{compareLoop<int32_t>("stir", {4096}, 20),
                    compareLoop<int32_t>("stir_by_host", {4096}, 1000),
                    compareLoop<float>("relax", {2048, 2048}, 1000),
                    compareLoop<int32_t>("hash_steps", {1 << 22}, 1000),
                    compareLoop<int32_t>("stir", {1 << 26}, 50)};
  CHECK(std::ranges::max(shares) < 1.05);
}

} // namespace

int main(int argc, char **argv) {
  return runMain(argc, argv,
                 {{"scan-beside-busy-stream", testScanBesideBusyStream},
                  {"scan-from-graph", testScanFromGraph},
                  {"strides-from-graph", testStridesFromGraph},
                  {"pinned-streaming-speed", testPinnedStreamingSpeed},
                  {"pageable-streaming-speed", testPageableStreamingSpeed},
                  {"call-speed", testCallSpeed},
                  {"small-loop-speed", testSmallLoopSpeed},
                  {"other-loop-speed", testOtherLoopSpeed}});
}
