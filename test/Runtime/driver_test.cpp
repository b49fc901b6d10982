//===- driver_test.cpp - The runtime against a CUDA driver ----------------===//
//
// usage: driver_test CASE
//
// Cases whose names start with "fake-" need the fake driver, and those with
// "old-" its old build. The others run on the fake one and on a GPU. With a
// fake driver, every case must leave nothing behind in it.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include "Runtime/Cpu/ControlGroup.h"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <utility>

using namespace acc;
using namespace test;

namespace {

void overwrite(const Buffer &buffer, const Ints &values, const Stream &stream) {
  callDriver("cuMemcpyHtoDAsync_v2", buffer.getArray().data, values.data(),
             values.size() * sizeof(int32_t), stream.get());
}

void testCallersContext() {
  PrimaryContext primary;
  Context context({.cuda_context = primary.get()});
  CHECK(read(makeAddTen().run(context, {view(count(0, 300))})) ==
        count(10, 300));
}

void testCooperative() {
  Context context = createGpu();
  Program reverse = makeReverse();
  for (size_t size : {5, 1000003}) {
    Ints numbers = count(0, size);
    CHECK(read(reverse.run(context, {view(numbers)})) ==
          Ints(numbers.rbegin(), numbers.rend()));
    if (controls)
      CHECK(controls->lastGrid ==
            std::min<size_t>(size, size_t{fake::kProcessors} *
                                       fake::kBlocksPerProcessor));
  }
}

void testStreamOptions() {
  Context context = createGpu();
  PrimaryContext primary;
  for (int32_t isSet : {0, 1}) {
    Stream stream(context, {.non_blocking = isSet, .priority = -isSet});
    unsigned flags = 9;
    int priority = 9;
    callDriver("cuStreamGetFlags", stream.get(), &flags);
    callDriver("cuStreamGetPriority", stream.get(), &priority);
    CHECK(flags == (isSet ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT));
    CHECK(priority == -isSet);
  }
}

/// One stream reads what another writes, with only `order` between them.
void checkOrdering(const Context &context, const auto &order) {
  size_t size = controls ? 100 : 1 << 22; // A GPU must be kept busy.
  Program program = makeAddTen();
  Stream first(context, {.non_blocking = true});
  Stream second(context, {.non_blocking = true});
  Buffer shared(context, view(count(0, size)), first);
  int64_t length = 0;
  for (int i = 0; i < 20; ++i)
    program.runInto(context, {shared}, {shared, view(&length, {})}, first);
  order(first, second);
  CHECK(read(program.run(context, {shared}, second)) == count(210, size));
}

void testOrdering() {
  Context context = createGpu();
  checkOrdering(context, [&](const Stream &first, const Stream &second) {
    Event event(context, first);
    second.wait(Event::borrow(context, acc_event_cuda_handle(event.get())));
  });
  auto bySignal = [&]<typename Word>(Word value) {
    Word zero = 0;
    Buffer word = Buffer::pinned(context, view(&zero, {}));
    checkOrdering(context, [&](const Stream &first, const Stream &second) {
      first.write(word.getData<Word>(), value);
      second.wait(word.getData<Word>(), value, ACC_WAIT_EQUAL);
    });
    CHECK(*word.getData<Word>() == value);
    INVALID(Stream(context).write(&zero, value), "device or pinned memory");
  };
  bySignal(uint32_t{7});
  bySignal(uint64_t{7} << 40);
}

/// Items of several chunks and of less than one, pageable and pinned.
void testPipeline() {
  constexpr std::array<size_t, 7> kSizes{3,    9000001, 70, 9000001,
                                         5000, 5000,    1};
  Context context = createGpu();
  for (Extra extra : {Extra::Nothing, Extra::Checks}) {
    Program program = makeAddTen(extra);
    Pipeline pipeline(context, program, {.depth = 2});
    for (int32_t pushed = 0, popped = 0; popped < std::ssize(kSizes);) {
      if (pushed == std::ssize(kSizes) || pipeline.isFull()) {
        CHECK(read(pipeline.pop()) == count(popped + 10, kSizes.at(popped)));
        ++popped;
        continue;
      }
      Ints input = count(pushed, kSizes.at(pushed));
      Buffer pinned = Buffer::pinned(context, view(input));
      pipeline.push({pushed++ % 3 == 0 ? pinned.getArray() : view(input)});
    }
  }
}

/// Nothing has been loaded or allocated when the capture begins.
void testGraph() {
  Context context = createGpu();
  PrimaryContext primary;
  Program add = makeAddTen();
  Program reverse = makeReverse();
  Stream stream(context);
  Buffer input(context, view(count(0, 1000)), stream);
  Buffer output(context, view<int32_t>(nullptr, {1000}), stream);
  Buffer length(context, view<int64_t>(nullptr, {}), stream);
  std::optional<Buffer> older(std::in_place, context, view(count(0, 1000)),
                              stream);
  std::optional<Buffer> unrelated(std::in_place, context, view(count(0, 9)));

  std::vector<Buffer> kept, ofOlder;
  Graph graph(stream, [&] {
    ofOlder = add.run(context, {*older}, stream);
    older.reset();
    unrelated.reset();
    kept = reverse.run(context, {add.run(context, {input}, stream)[0]}, stream);
    add.runInto(context, {reverse.run(context, {kept[0]}, stream)[0]},
                {output, length}, stream);
  });
  for (int32_t round = 0; round < 5; ++round) {
    overwrite(input, count(round, 1000), stream);
    // This would take any memory that the graph failed to hold.
    Buffer intruder(context, view(Ints(1000, -1)), stream);
    graph.replay();
    CHECK(output.read<int32_t>() == count(round + 20, 1000));
    CHECK(length.read<int64_t>()[0] == 1000 &&
          read(ofOlder) == count(10, 1000));
    CHECK(intruder.read<int32_t>() == Ints(1000, -1));
    if (round < 2)
      CHECK(read(kept)[0] == round + 1009);
    if (round == 1)
      kept.clear();
  }
}

void testGraphRefusals() {
  Context context = createGpu();
  PrimaryContext primary;
  Program add = makeAddTen();
  Program checked = makeAddTen(Extra::Checks);
  Program reading = makeAddTen(Extra::ReadsBack);
  Stream stream(context);
  Ints host = count(0, 3);
  int64_t length = 0;
  Buffer input(context, view(host), stream);
  std::vector<Buffer> results;
  Graph graph(stream, [&] {
    INVALID(checked.run(context, {input}, stream), "compile it unchecked");
    INVALID(reading.run(context, {input}, stream), "needs on the host");
    INVALID(add.run(context, {view(host)}, stream), "argument from the host");
    INVALID(
        add.runInto(context, {input}, {view(host), view(&length, {})}, stream),
        "result to the host");
    INVALID(Buffer(context, view(host), stream), "array from the host");
    INVALID(input.read<int32_t>(), "read a buffer");
    INVALID(stream.synchronize(), "graph is being captured");
    results = add.run(context, {input}, stream);
  });
  graph.replay();
  CHECK(read(results) == count(10, 3));
}

/// A graph holds as much for 50 calls as for two, and only while it lives.
void testGraphMemory() {
  Context context = createGpu();
  PrimaryContext primary;
  Program program = makeAddTen();
  Stream stream(context);
  constexpr size_t kSize = 100000;
  Buffer input(context, view(count(0, kSize)), stream);
  for (int round = 0; round < 10; ++round) {
    Graph(stream, [&] {
      for (int i = 0; i < 50; ++i)
        program.run(context, {input}, stream);
    }).replay();
    stream.synchronize();
    CHECK(controls->deviceBytes < 4 * kSize * sizeof(int32_t));
  }
}

void testWarmCall() {
  Context context = createGpu();
  Program program = makeAddTen();
  Buffer input(context, view(count(0, 1024)));
  program.run(context, {input});
  controls->calls.clear();
  program.run(context, {input});
  const std::set<std::string> queries{
      "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuStreamGetId",
      "cuStreamIsCapturing", "cuPointerGetAttributes"};
  std::erase_if(controls->calls, [&](const auto &entry) {
    return queries.contains(entry.first);
  });
  CHECK(controls->calls.size() == 1 && controls->calls["cuLaunchKernel"] == 2);
}

void testPeers() {
  Context near = createGpu(1);
  Context far = createGpu(0);
  PrimaryContext primary;
  Program program = makeAddTen();
  Buffer pooled(far, view(count(0, 3)));
  int32_t *plain = nullptr;
  callDriver("cuMemAlloc_v2", &plain, size_t{12});
  std::iota(plain, plain + 3, 0);
  for (bool isLinked : {false, true, true}) {
    controls->hasPeerAccess = isLinked;
    for (const acc_array &input :
         {pooled.getArray(), view(plain, {3}, ACC_MEMORY_DEVICE)}) {
      int64_t copies = near.getStatistics().copies;
      CHECK(read(program.run(near, {input})) == count(10, 3));
      CHECK(near.getStatistics().copies - copies == (isLinked ? 0 : 1));
    }
    Buffer output(far, view(count(0, 3)));
    int64_t length = 0;
    program.runInto(near, {pooled}, {output, view(&length, {})});
    near.synchronize();
    CHECK(output.read<int32_t>() == count(10, 3));
  }
  callDriver("cuMemFree_v2", plain);
}

void testStridesWithoutCompiler() {
  Context context = createGpu();
  Program program = makeAddTen();
  Ints numbers = count(0, 5);
  CHECK(read(program.runStrided(context, {{view(&numbers[4], {3}), {-2}}})) ==
        Ints{14, 12, 10});
  Buffer buffer(context, view(numbers));
  CHECK(read(program.runStrided(context, {{buffer, {1}}})) == count(10, 5));
  INVALID(program.runStrided(context, {{buffer, {0}}}),
          "argument 0: expected a dense array, since the program was compiled "
          "ahead of time");
}

void testOutOfMemory() {
  Context context = createGpu();
  Stream other(context);
  acc_array most = view<int8_t>(nullptr, {fake::kMemoryBytes * 2 / 3});
  {
    Buffer held(context, most, other);
    FAILS(Buffer(context, most), ACC_ERROR_OUT_OF_MEMORY, "on Fake GPU 0");
  }
  // The free is still pending on the other stream.
  CHECK(Buffer(context, most).countElements() > 0);
}

void testPtxTooNew() {
  Context context = createGpu();
  Program program = makeAddTen();
  controls->refusesPtx = true;
  FAILS(program.run(context, {view(count(0, 3))}), ACC_ERROR_DEVICE,
        "too old for this PTX, as it supports CUDA 12.4");
  controls->refusesPtx = false;
  CHECK(read(program.run(context, {view(count(0, 3))})) == count(10, 3));
}

void testOldDriver() {
  Context context = createGpu();
  PrimaryContext primary;
  Program program = makeAddTen();
  Stream stream(context);
  Buffer input(context, view(count(0, 3)), stream);
  FAILS(stream.write(static_cast<uint32_t *>(input.getArray().data), 1),
        ACC_ERROR_DEVICE, "driver for CUDA 11.7");
  Graph graph(stream, [&] {
    FAILS(program.run(context, {input}, stream), ACC_ERROR_DEVICE,
          "driver for CUDA 11.3");
  });
  CHECK(read(program.run(context, {input}, stream)) == count(10, 3));
  checkScript(context, makeInterpreter(), repeat("az", 100));
}

void testControlGroups() {
  namespace fs = std::filesystem;
  fs::path root =
      fs::temp_directory_path() / ("acc-groups-" + std::to_string(getpid()));
  auto write = [&](const std::string &name, const char *text) {
    fs::path path =
        root / (name == "cgroup" ? "proc/self" : "sys/fs/cgroup") / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  rt::ControlGroup group(root);
  CHECK(group.getProcessors() == INT64_MAX);

  write("cgroup", "0::/pods/ours");
  write("pods/ours/cpu.max", "max 100000");
  write("pods/ours/memory.max", "max");
  CHECK(group.getProcessors() == INT64_MAX &&
        group.getMemoryBytes() == INT64_MAX);
  write("pods/ours/cpu.max", "800000 100000");
  write("pods/cpu.max", "250000 100000");
  write("pods/memory.max", "4096");
  write("pods/theirs/cpu.max", "100000 100000");
  CHECK(group.getProcessors() == 3 && group.getMemoryBytes() == 4096);

  // Version 1, with the container's own group mounted as the top one.
  write("cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f");
  write("cpu/cpu.cfs_period_us", "100000");
  write("cpu/cpu.cfs_quota_us", "-1");
  CHECK(group.getProcessors() == INT64_MAX);
  write("cpu/cpu.cfs_quota_us", "50000");
  CHECK(group.getProcessors() == 1);
  fs::remove_all(root);
}

/// A step may fail if the driver has, but only once, and must then work.
void retry(bool &hasFailed, const auto &body) {
  try {
    body();
  } catch (const Error &error) {
    CHECK(!hasFailed && !controls->failedCall.empty());
    CHECK(error.getStatus() == ACC_ERROR_DEVICE ||
          error.getStatus() == ACC_ERROR_OUT_OF_MEMORY);
    CHECK(std::strstr(error.what(), "cannot ") != nullptr);
    hasFailed = true;
    body();
  }
}

/// Uses every part of the runtime but loops.
void useEverything(bool &hasFailed) {
  auto step = [&](const auto &body) { retry(hasFailed, body); };
  std::optional<Context> near, far;
  std::optional<Stream> stream;
  std::optional<Buffer> input, remote;
  step([&] { near = createGpu(0); });
  step([&] { far = createGpu(1); });
  step([&] { stream.emplace(*near); });
  // Too large to be kept as a spare, this comes from the pool and goes back.
  step([&] { Buffer large(*near, view<int32_t>(nullptr, {20000})); });
  // Only one of the devices can lock memory that it did not allocate.
  for (const Context *context : {&*near, &*far})
    step([&] { Buffer::pinned(*context, view<int8_t>(nullptr, {2 << 20})); });
  Ints host = count(0, 5);
  step([&] { input.emplace(*near, view(host), *stream); });
  step([&] { remote.emplace(*far, view(host)); });
  Program add = makeAddTen();
  Program checked = makeAddTen(Extra::Checks);
  Program reverse = makeReverse();
  Ints sums = count(10, host.size());
  for (const acc_array &array :
       {view(host), input->getArray(), remote->getArray()})
    step([&] { CHECK(read(checked.run(*near, {array}, *stream)) == sums); });
  step([&] { CHECK(read(reverse.run(*near, {*input}, *stream)).back() == 0); });
  step([&] {
    Buffer pinned = Buffer::pinned(*near, view(host));
    Pipeline pipeline(*near, add);
    for (const acc_array &array : {view(host), pinned.getArray()}) {
      pipeline.push({array});
      CHECK(read(pipeline.pop()) == sums);
    }
  });
  step([&] {
    Event start(*near, *stream);
    stream->wait(start);
    CHECK(Event(*near, *stream).getSecondsSince(start) > 0);
  });

  // The test's own calls to the driver are not to fail.
  int calls = std::exchange(controls->callsToFailure, 0);
  {
    PrimaryContext primary;
    std::vector<Buffer> results;
    Graph(*stream, [&] {
      controls->callsToFailure = calls;
      step([&] { results = add.run(*near, {*input}, *stream); });
      calls = std::exchange(controls->callsToFailure, 0);
    }).replay();
    CHECK(read(results) == sums);
  }
  controls->callsToFailure = calls;
}

void forgiveLeaks() {
  {
    PrimaryContext primary;
    callDriver("cuCtxSynchronize");
  }
  controls->liveObjects = 0;
  controls->deviceBytes = 0;
}

/// Fails each call that `use` makes to the driver, in turn. Returns the names.
std::set<std::string> failEachCall(void (*use)(bool &hasFailed)) {
  std::set<std::string> failed;
  for (CUresult failure : {CUDA_ERROR_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY}) {
    controls->failure = failure;
    for (int call = 1; call == 1 || !controls->failedCall.empty(); ++call) {
      controls->failedCall.clear();
      controls->callsToFailure = call;
      bool wasReported = false;
      use(wasReported);
      controls->callsToFailure = 0;
      // Nothing can be freed in a context that cannot be entered.
      if (controls->failedCall == "cuCtxPushCurrent_v2" && !wasReported)
        forgiveLeaks();
      test::check(controls->liveObjects == 0, controls->failedCall.c_str(),
                  "a leak after failing call", call);
      failed.insert(controls->failedCall);
    }
  }
  std::printf("%zu functions of the driver failed in turn\n",
              failed.size() - 1);
  return failed;
}

void testEachCallFails() {
  std::set<std::string> failed = failEachCall(useEverything);
  for (const char *name :
       {"cuDeviceGetCount", "cuLaunchKernel", "cuMemHostAlloc",
        "cuMemHostRegister_v2", "cuGraphRetainUserObject", "cuMemPoolDestroy"})
    CHECK(failed.contains(name));
}

void testEachCallFailsInLoop() {
  std::set<std::string> failed = failEachCall([](bool &hasFailed) {
    std::optional<Context> context;
    retry(hasFailed, [&] { context = createGpu(); });
    Program program = makeInterpreter();
    retry(hasFailed, [&] {
      checkScript(*context, program, repeat("nz", 56), nullptr, 3);
    });
  });
  for (const char *name :
       {"cuGraphInstantiateWithFlags", "cuGraphLaunch",
        "cuGraphExecKernelNodeSetParams_v2", "cuGraphExecDestroy"})
    CHECK(failed.contains(name));
}

} // namespace

/// The fake driver counts its own objects, and knows which may leak.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char *__lsan_default_suppressions() {
  return "leak:libcuda.so";
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  if (void *getter =
          dlsym(dlopen("libcuda.so.1", RTLD_NOW), "getFakeCudaControls"))
    controls = reinterpret_cast<decltype(&getFakeCudaControls)>(getter)();
  int status = runCase(
      argv[1], {{"callers-context", testCallersContext},
                {"cooperative", testCooperative},
                {"stream-options", testStreamOptions},
                {"ordering", testOrdering},
                {"pipeline", testPipeline},
                {"graph", testGraph},
                {"graph-refusals", testGraphRefusals},
                {"freeing-in-capture", testFreeingInCapture},
                {"fake-retired-programs", testRetiredPrograms},
                {"sharing", testSharing},
                {"per-thread-stream", testPerThreadStream},
                {"fake-control-groups", testControlGroups},
                {"random-loops", testRandomLoops},
                {"loops-on-threads", testLoopsOnThreads},
                {"loop-in-capture", testLoopInCapture},
                {"loop-failure", testLoopFailure},
                {"fake-loop-calls", testLoopCalls},
                {"fake-loops-left-alone", testLoopsLeftAlone},
                {"fake-loop-graph-bound", testLoopGraphBound},
                {"loop-memory", testLoopMemory},
                {"fake-graph-memory", testGraphMemory},
                {"fake-warm-call", testWarmCall},
                {"fake-peers", testPeers},
                {"strides-without-compiler", testStridesWithoutCompiler},
                {"fake-out-of-memory", testOutOfMemory},
                {"fake-ptx-too-new", testPtxTooNew},
                {"fake-each-call-fails", testEachCallFails},
                {"fake-each-call-fails-in-loop", testEachCallFailsInLoop},
                {"old-driver", testOldDriver}});
  CHECK(status != 0 || !controls || controls->liveObjects == 0);
  return status;
}
