//===- Lifetimes.cpp - What is freed, when and on which thread ------------===//
//
// A garbage collector frees programs and buffers at any time, even during a
// capture that has nothing to do with them.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include <optional>
#include <thread>

using namespace acc;

void test::testFreeingInCapture() {
  Context context = createGpu();
  PrimaryContext primary;
  Stream stream(context, {.non_blocking = true});
  Stream other(context, {.non_blocking = true});
  std::optional<Program> unrelated = makeAddTen();
  std::optional<Program> captured = makeAddTen();
  std::vector<Buffer> readBefore = unrelated->run(context, {view(count(0, 5))});
  readBefore[0].share(stream);
  std::optional<Buffer> readBeside(std::in_place, context, view(count(0, 5)),
                                   stream);
  readBeside->share(other);
  std::optional<Buffer> input(std::in_place, context, view(count(0, 5)));

  std::vector<Buffer> results;
  Graph graph(stream, [&] {
    unrelated.reset();
    readBefore.clear();
    readBeside.reset();
    input->share(stream);
    results = captured->run(context, {*input}, stream);
    captured.reset();
  });
  input.reset();
  // These would unload the kernels, and take the memory, if the graph let go.
  makeReverse().run(context, {view(count(0, 5))});
  std::vector<Buffer> intruders;
  intruders.reserve(4);
  for (int i = 0; i < 4; ++i)
    intruders.emplace_back(context, view(Ints(5, -1)));
  graph.replay();
  CHECK(read(results) == count(10, 5));
}

void test::testRetiredPrograms() {
  Context context = createGpu();
  for (int round = 0; round < 20; ++round)
    makeAddTen().run(context, {view(count(0, 5))});
  CHECK(controls->calls["cuModuleUnload"] == 19);
}

void test::testSharing() {
  Context context = createGpu();
  size_t size = controls ? 100 : 1 << 22; // A GPU must be kept busy.
  Program program = makeAddTen();
  Stream first(context, {.non_blocking = true});
  Stream second(context, {.non_blocking = true});
  Buffer input(context, view(count(0, size)), first);
  std::vector<Buffer> sums = program.run(context, {input}, first);
  sums[0].share(second);
  std::vector<Buffer> earlier = program.run(context, {sums[0]}, second);
  sums[0].write(input, first);
  std::vector<Buffer> later = program.run(context, {sums[0]}, second);
  INVALID(sums[0].write(view(count(0, 1))), "found tensor<1xi32>");
  sums.clear();
  Buffer intruder(context, view(Ints(size, -1)), first);
  Buffer another(context, view(Ints(size, -1)), first);
  CHECK(read(earlier) == count(20, size) && read(later) == count(10, size));
}

void test::testPerThreadStream() {
  Context context = createGpu();
  size_t size = controls ? 100 : 1 << 24;
  Program program = makeAddTen();
  Buffer input(context, view(count(0, size)));
  std::vector<Buffer> results;
  std::jthread([&] {
    results = program.run(context, {input}, CU_STREAM_PER_THREAD);
    for (int i = 0; i < 99; ++i)
      results = program.run(context, {results[0]}, CU_STREAM_PER_THREAD);
  }).join();
  results[0].share(CU_STREAM_PER_THREAD);
  results = program.run(context, {results[0]}, CU_STREAM_PER_THREAD);
  std::jthread([&] { CHECK(read(results) == count(1010, size)); }).join();
}
