//===- Loops.cpp - Cases for loops that run as graphs ---------------------===//
//
// Each loop is a script for the interpreter of Programs.h.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include <array>
#include <random>
#include <thread>
#include <utility>

using namespace acc;

namespace test {
namespace {

std::vector<Buffer> runScript(const Context &context, const Program &program,
                              const acc_array &input, const std::string &script,
                              acc_stream stream = nullptr) {
  auto address = reinterpret_cast<int64_t>(script.c_str());
  return program.run(context, {input, view(&address, {})}, stream);
}

const char *copyOnStream(const acc_routine_call *call) {
  const acc_array &from = call->arguments[0];
  void *to = nullptr;
  CHECK(call->allocate(call, 0, from.extents, &to) == ACC_OK);
  callDriver("cuMemcpyAsync", to, from.data, 4 * from.extents[0], call->stream);
  return nullptr;
}

/// Loops within loops, most of whose steps can join a graph.
std::string makeScript(std::mt19937 &engine, int depth) {
  std::string_view steps = engine() % 3 ? "aabnz" : "aaabbnnzztrcfx";
  std::string body;
  for (size_t parts = 1 + (engine() % 3); parts > 0; --parts)
    body += depth > 0 && engine() % 2
                ? makeScript(engine, depth - 1)
                : std::string{steps[engine() % steps.size()]};
  return repeat(body,
                1 + static_cast<int>(
                        engine() % (1 + (1000 / body.size() >> (2 - depth)))));
}

/// An allocator that frees as soon as the work on the stream allows.
struct TightPool {
  static void *allocate(void *self, size_t bytes, acc_stream) {
    auto &pool = *static_cast<TightPool *>(self);
    if (pool.used + bytes > pool.capacity)
      return nullptr;
    pool.used += bytes;
    pool.peak = std::max(pool.peak, pool.used);
    void *data = nullptr;
    callDriver("cuMemAlloc_v2", &data, bytes);
    return data;
  }

  static void deallocate(void *self, void *data, size_t bytes,
                         acc_stream stream) {
    static_cast<TightPool *>(self)->used -= bytes;
    callDriver("cuStreamSynchronize", stream);
    callDriver("cuMemFree_v2", data);
  }

  size_t capacity = SIZE_MAX, used = 0, peak = 0;
};

int countCalls(const char *name) { return controls->calls[name]; }

} // namespace

std::string repeat(std::string_view steps, int times) {
  std::string script;
  for (int i = 0; i < times; ++i)
    script += steps;
  return script;
}

void checkScript(const Context &context, const Program &interpreter,
                 const std::string &script, acc_stream stream, size_t size) {
  Ints input = count(0, size);
  check(read(runScript(context, interpreter, view(input), script, stream)) ==
            interpretOnHost(input, script),
        script.c_str(), __FILE__, __LINE__);
}

void testRandomLoops() {
  Context context = createGpu();
  CHECK(acc_register_routine(context.get(), "copy", copyOnStream, nullptr) ==
        ACC_OK);
  Program program = makeInterpreter();
  std::mt19937 engine(1); // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 60; ++i) {
    std::string script = makeScript(engine, 2);
    for (size_t size : {300, 300, 140, 300})
      checkScript(context, program, script, nullptr, size);
  }
  CHECK(!controls || countCalls("cuGraphLaunch") > 500);
}

/// Some share a stream, and so its graphs.
void testLoopsOnThreads() {
  Context context = createGpu();
  Program program = makeInterpreter();
  std::array streams{Stream(context), Stream(context)};
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (size_t i = 0; i < 4; ++i)
    threads.emplace_back([&, i] {
      for (int round = 0; round < 10; ++round)
        checkScript(context, program, repeat("azn", 100),
                    streams.at(i % 2).get(), 100 + i);
    });
}

void testLoopInCapture() {
  Context context = createGpu();
  PrimaryContext primary;
  Program program = makeInterpreter();
  Stream stream(context, {.non_blocking = true});
  Stream beside(context, {.non_blocking = true});
  std::string script = repeat("az", 200);
  checkScript(context, program, script, stream.get());
  Ints numbers = count(0, 300);
  Buffer input(context, view(numbers), stream);
  std::vector<Buffer> results;
  Graph graph(stream, [&] {
    results = runScript(context, program, input, script, stream.get());
    checkScript(context, program, script, beside.get());
  });
  graph.replay();
  CHECK(read(results) == interpretOnHost(numbers, script));
}

void testLoopFailure() {
  Context context = createGpu();
  Program program = makeInterpreter();
  for (int steps = 200; steps < 210; ++steps) {
    FAILS(checkScript(context, program, repeat("a", steps) + "!"),
          ACC_ERROR_SIZE, "program:1:1");
    CHECK(context.getStatistics().live_bytes == 0);
    checkScript(context, program, repeat("a", steps));
  }
}

/// What a warm loop asks of the driver is a small part of its steps.
void testLoopCalls() {
  constexpr int kTurns = 2000;
  Context context = createGpu();
  Program program = makeInterpreter();
  for (std::string_view body : {"a", "abz", "aaaaaaaaaaaaaaaaaaaab", "n"}) {
    std::string script = repeat(body, kTurns);
    for (int round = 0; round < 4; ++round) {
      controls->calls.clear();
      checkScript(context, program, script, nullptr, 20);
    }
    int updates = countCalls("cuGraphExecKernelNodeSetParams_v2");
    int others = -updates;
    for (const auto &[name, calls] : controls->calls)
      others += calls;
    CHECK(countCalls("cuGraphCreate") == 0);
    CHECK(others < std::ssize(script) / 8);
    CHECK(body == "n" ? updates > kTurns / 2
                      : updates < std::ssize(script) / 8);
  }
}

void testLoopsLeftAlone() {
  auto usesGraphs = [](const std::string &script, size_t size) {
    Context context = createGpu();
    Program program = makeInterpreter();
    controls->calls.clear();
    for (int round = 0; round < 3; ++round)
      checkScript(context, program, script, nullptr, size);
    return countCalls("cuGraphCreate") > 0;
  };
  std::string irregular;
  std::mt19937 engine(1); // NOLINT(bugprone-random-generator-seed)
  std::generate_n(std::back_inserter(irregular), 300,
                  [&] { return "ab"[engine() % 2]; });
  CHECK(usesGraphs(repeat("a", 100), 20));
  CHECK(!usesGraphs(repeat("a", 100), 70000));
  CHECK(!usesGraphs(repeat("a", 16), 20));
  CHECK(!usesGraphs(repeat("r", 100), 20));
  CHECK(!usesGraphs(irregular, 20));
  setenv("ACC_CUDA_GRAPHS", "0", 1);
  CHECK(!usesGraphs(repeat("a", 100), 20));
  setenv("ACC_CUDA_GRAPHS", "no", 1);
  INVALID(createGpu(), "ACC_CUDA_GRAPHS");
}

void testLoopGraphBound() {
  Context context = createGpu();
  Program program = makeInterpreter();
  auto runOnNewStreams = [&] {
    for (int i = 0; i < 50; ++i)
      checkScript(context, program, repeat("a", 300), Stream(context).get(),
                  20);
    return controls->liveObjects;
  };
  int objects = runOnNewStreams();
  CHECK(runOnNewStreams() == objects);
  CHECK(countCalls("cuGraphCreate") == 100);
}

/// Arrays of ever new sizes make no use of the spares, which must then neither
/// pile up nor take memory that the call needs.
void testLoopMemory() {
  constexpr size_t kSize = 1000, kBytes = 4 * kSize;
  TightPool pool;
  Context context({.target = ACC_TARGET_CUDA,
                   .allocator = {.user_data = &pool,
                                 .allocate = TightPool::allocate,
                                 .deallocate = TightPool::deallocate}});
  Program program = makeInterpreter();
  std::string script = repeat("at", 300);
  checkScript(context, program, script, nullptr, kSize);
  CHECK(pool.peak > 10 * kBytes && pool.peak < 70 * kBytes);
  CHECK(std::cmp_equal(context.getStatistics().peak_bytes, 2 * kBytes));
  pool.capacity = 2 * kBytes;
  checkScript(context, program, script, nullptr, kSize);
  CHECK(pool.used == 0);
}

} // namespace test
