//===- embedding_test.cpp - Pipelines, hooks and threads ------------------===//
//
// The C API as a long-running host uses it, through acc.hpp.
//
//===----------------------------------------------------------------------===//

#include "Graph.h"
#include "Setup.h"

#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <map>
#include <memory>
#include <thread>

using namespace acc;
using namespace test;

namespace {

static_assert(getDtype<bool>() == ACC_BOOL && getDtype<int16_t>() == ACC_I16 &&
              getDtype<uint64_t>() == ACC_U64 && getDtype<float>() == ACC_F32);

void testPipelineIsBounded() {
  constexpr size_t kSize = 3000;
  Context context = createContext();
  Program program = compile(context, "increment");
  Pipeline pipeline(context, program);
  INVALID(pipeline.pop(), "empty");
  Ints input(kSize);
  for (int32_t pushed = 0, popped = 0; popped < 50; ++popped) {
    while (!pipeline.isFull()) {
      std::iota(input.begin(), input.end(), pushed++);
      pipeline.push({view(input)});
    }
    CHECK(pipeline.countPending() == 3);
    INVALID(pipeline.push({view(input)}), "full, with 3 items");
    std::vector<Buffer> results = pipeline.pop();
    CHECK(results[0].getArray().memory == ACC_MEMORY_HOST);
    CHECK(results[0].getData<int32_t>()[kSize - 1] == popped + int32_t{kSize});
  }
  CHECK(context.getStatistics().peak_bytes <= int64_t{kSize} * 4 * 2 * 3);
}

void testPipelineFailures() {
  Context context = createContext();
  Program gather = compile(context, "gather");
  INVALID(Pipeline(context, gather, {.depth = 65}), "depth from 1 to 64");
  Buffer table(context, view(count(10, 3)));
  Pipeline pipeline(context, gather, {.depth = 4});
  INVALID(pipeline.push({table}), "expected 2 inputs");
  INVALID(pipeline.push({table, view(std::vector<float>(1))}), "argument 1");
  for (const Ints &indices : {Ints{2, 0}, Ints{77}, Ints{}, Ints{1}})
    pipeline.push({table, view(indices)});
  INVALID(acc::check(acc_pipeline_pop(pipeline.get(), nullptr, 0)),
          "room for 1 result");
  CHECK(read(pipeline.pop()) == Ints{12, 10});
  FAILS(pipeline.pop(), ACC_ERROR_INDEX, "77");
  CHECK(read(pipeline.pop()).empty());
  CHECK(read(pipeline.pop()) == Ints{11});
}

void testPipelineLifetimes() {
  auto context = std::make_unique<Context>(createContext());
  Program iota = compile(*context, "iota");
  auto pipeline = std::make_unique<Pipeline>(*context, iota);
  context.reset();
  for (int64_t length = 3; length < 6; ++length)
    pipeline->push({view(&length, {})});
  std::vector<Buffer> results = pipeline->pop();
  pipeline.reset();
  CHECK(read(results) == count(0, 3));
}

void testPipelineAcrossThreads() {
  constexpr int32_t kItems = 300;
  Context context = createContext();
  Program program = compile(context, "increment");
  Pipeline pipeline(context, program, {.depth = 2});
  std::jthread producer([&] {
    for (int32_t i = 0; i < kItems; ++i) {
      while (pipeline.isFull())
        std::this_thread::yield();
      pipeline.push({view(count(i, i))});
    }
  });
  for (int32_t i = 0; i < kItems; ++i) {
    while (pipeline.countPending() == 0)
      std::this_thread::yield();
    CHECK(read(pipeline.pop()) == count(i + 1, i));
  }
}

/// An allocator that takes its memory from another context.
struct Lender {
  static void *allocate(void *self, size_t bytes, acc_stream stream) {
    auto &lender = *static_cast<Lender *>(self);
    if (bytes > lender.limit)
      return nullptr;
    auto room = static_cast<int64_t>(bytes) + lender.skew;
    Buffer buffer(lender.context, view<int8_t>(nullptr, {room}), stream);
    void *data = buffer.getData<int8_t>() + lender.skew;
    return lender.loans.emplace(data, std::move(buffer)).first->first;
  }

  static void deallocate(void *self, void *data, size_t bytes, acc_stream) {
    auto &lender = *static_cast<Lender *>(self);
    CHECK(lender.loans.at(data).countElements() == bytes + lender.skew);
    lender.loans.erase(data);
  }

  Context context = createContext();
  std::map<void *, Buffer> loans;
  size_t limit = 1000;
  int skew = 0;
};

void testAllocator() {
  Lender lender;
  INVALID(createContext({.allocate = Lender::allocate}), "needs both");
  Context context = createContext({.user_data = &lender,
                                   .allocate = Lender::allocate,
                                   .deallocate = Lender::deallocate});
  Program program = compile(context, "increment");
  std::vector<Buffer> results = program.run(context, {view(count(0, 5))});
  CHECK(lender.loans.size() == 1 &&
        lender.loans.contains(results[0].getArray().data));
  CHECK(read(results) == count(1, 5));
  results.clear();
  FAILS(program.run(context, {view(count(0, 500))}), ACC_ERROR_OUT_OF_MEMORY,
        "the allocator refused 2000 bytes");
  lender.skew = 4;
  INVALID(program.run(context, {view(count(0, 5))}), "not aligned to 64");
  CHECK(lender.loans.empty());
}

template <typename Word>
void checkSignal(Word before, Word after, Word value,
                 acc_comparison comparison) {
  Context context = createContext();
  Stream stream(context, {.non_blocking = true});
  Buffer pinned = Buffer::pinned(context, view(std::vector<Word>{before, 0}));
  Word *words = pinned.getData<Word>();
  std::jthread waiter([&] {
    stream.wait(&words[0], value, comparison);
    stream.write(&words[1], after);
    Event(context, stream).synchronize();
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(std::atomic_ref(words[1]) == 0);
  std::atomic_ref(words[0]).store(after);
  waiter.join();
  CHECK(words[1] == after);
}

void testSignals() {
  checkSignal<uint32_t>(UINT32_MAX, 3, 2, ACC_WAIT_AT_LEAST);
  checkSignal<uint32_t>(1, 6, 4, ACC_WAIT_ANY_BIT);
  checkSignal<uint64_t>(5, (1ULL << 40) + 5, (1ULL << 40) + 5, ACC_WAIT_EQUAL);

  Context context = createContext();
  Stream stream(context);
  Buffer word(context, view(std::vector<uint32_t>{0}));
  INVALID(stream.write(word.getData<uint32_t>(), 1ULL << 32), "of 32 bits");
  INVALID(stream.write(static_cast<uint16_t *>(word.getArray().data), 1),
          "32 or 64 bits");
  INVALID(stream.write<uint32_t>(nullptr, 1), "an aligned word");
}

struct Footprint {
  int64_t heap, resident, freeOnGpu;
};

Footprint measure() {
  Footprint now{.heap = static_cast<int64_t>(mallinfo2().uordblks)};
  std::ifstream("/proc/self/statm") >> now.resident >> now.resident;
  now.resident *= sysconf(_SC_PAGESIZE);
  if (target == ACC_TARGET_CUDA) {
    PrimaryContext primary;
    size_t total = 0;
    callDriver("cuMemGetInfo_v2", &now.freeOnGpu, &total);
  }
  return now;
}

/// Calls of several sizes, of which one in 16 fails a check.
void callRepeatedly(const Context &context, const Program &gather,
                    const Stream &stream, int calls) {
  for (int call = 0; call < calls; ++call) {
    Ints indices = count(0, 1 + (call % 7 * 30));
    Ints table = count(call, indices.size());
    if (call % 16 == 0) {
      indices.back() = -1;
      FAILS(gather.run(context, {view(table), view(indices)}, stream),
            ACC_ERROR_INDEX, "-1");
    } else {
      CHECK(read(gather.run(context, {view(table), view(indices)}, stream)) ==
            table);
    }
  }
}

void testFlatMemory() {
  constexpr int kThreads = 8;
  // The simulator starts a fiber for each GPU thread of each call.
  int calls = target == ACC_TARGET_SIM ? 800 : 100000;
  Context context = createContext();
  Program gather = compile(context, "gather");
  std::vector<Footprint> footprints;
  footprints.reserve(2);
  std::barrier pause(kThreads,
                     [&]() noexcept { footprints.push_back(measure()); });
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      Stream stream(context, {.non_blocking = true});
      for (int share : {calls / 10, calls}) {
        callRepeatedly(context, gather, stream, share / kThreads);
        pause.arrive_and_wait();
      }
    });
  threads.clear();

  Footprint warm = footprints[0];
  Footprint last = footprints[1];
  std::printf("growth over %d calls: heap %ld, resident %ld, GPU %ld bytes\n",
              calls, last.heap - warm.heap, last.resident - warm.resident,
              warm.freeOnGpu - last.freeOnGpu);
  CHECK(context.getStatistics().live_bytes == 0);
  CHECK(last.freeOnGpu >= warm.freeOnGpu);
  // A sanitizer has its own heap, and looks for leaks itself.
  if (dlsym(RTLD_DEFAULT, "__sanitizer_get_heap_size"))
    return;
  CHECK(last.heap - warm.heap < 256 << 10);
  CHECK(last.resident - warm.resident < 4 << 20);
}

void testInterrupting() {
  Context context = createContext();
  Program endless = compile(context, "count_down");
  CHECK(acc_program_may_run_long(endless.get()) &&
        !acc_program_may_run_long(compile(context, "increment").get()));
  Ints even{4, 100000};
  Ints odd{4, 1};
  CHECK(read(endless.run(context, {view(even)})) == Ints{0, 0});
  auto interruptSoon = [](const auto &call) {
    Interrupter interrupter;
    interrupter.watch();
    std::jthread user([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      interrupter.interrupt();
    });
    FAILS(call(), ACC_ERROR_INTERRUPTED, "interrupted");
    FAILS(call(), ACC_ERROR_INTERRUPTED, "interrupted");
  };
  interruptSoon([&] { endless.run(context, {view(odd)}); });
  {
    Pipeline pipeline(context, endless);
    pipeline.push({view(odd)});
    interruptSoon([&] { pipeline.pop(); });
    CHECK(pipeline.countPending() == 1);
  }
  CHECK(context.getStatistics().live_bytes == 0);
  Interrupter unused;
  unused.watch();
  CHECK(read(endless.run(context, {view(even)})) == Ints{0, 0});
}

} // namespace

int main(int argc, char **argv) {
  return runMain(argc, argv,
                 {{"pipeline-is-bounded", testPipelineIsBounded},
                  {"pipeline-failures", testPipelineFailures},
                  {"pipeline-lifetimes", testPipelineLifetimes},
                  {"pipeline-across-threads", testPipelineAcrossThreads},
                  {"allocator", testAllocator},
                  {"interrupting", testInterrupting},
                  {"signals", testSignals},
                  {"flat-memory", testFlatMemory}});
}
