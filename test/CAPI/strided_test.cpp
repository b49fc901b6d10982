//===- strided_test.cpp - Inputs that are not dense -----------------------===//

#include "Setup.h"

#include <array>
#include <thread>

using namespace acc;
using namespace test;

namespace {

/// Memory on the device in which each element is its own position.
struct Positions {
  Positions(const Context &context, size_t size)
      : buffer(context, view(count(0, size))) {}

  Strided at(int64_t first, std::initializer_list<int64_t> extents,
             std::vector<int64_t> strides) const {
    return {view(buffer.getData<int32_t>() + first, extents, ACC_MEMORY_DEVICE),
            std::move(strides)};
  }

  Buffer buffer;
};

void testLayouts() {
  struct Matrix {
    int64_t first, rows, columns, down, across;
  };
  Context context = createContext();
  Program program = compile(context, "increment_matrix");
  Positions memory(context, 4000);
  for (auto [first, rows, columns, down, across] :
       std::initializer_list<Matrix>{{0, 50, 80, 1, 50},
                                     {3, 40, 97, 100, 1},
                                     {3999, 50, 80, -80, -1},
                                     {79, 25, 27, 160, -3},
                                     {0, 40, 50, 100, 2},
                                     {3930, 90, 70, 0, 1},
                                     {0, 70, 90, 57, 0},
                                     {3999, 70, 90, 0, 0},
                                     {3900, 91, 10, 1, 1},
                                     {5, 1, 9, INT64_MIN, 7},
                                     {5, 0, 9, INT64_MAX, -7}}) {
    Ints expected;
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < columns; ++j)
        expected.push_back(first + (i * down) + (j * across) + 1);
    acc_statistics before = context.getStatistics();
    CHECK(read(program.runStrided(
              context, {memory.at(first, {rows, columns}, {down, across})})) ==
          expected);
    acc_statistics after = context.getStatistics();
    CHECK(after.allocations - before.allocations == (rows > 0));
    CHECK(after.launches - before.launches == (rows > 0));
  }
}

void testOutputOverSpan() {
  constexpr int32_t kSize = 5000;
  Context context = createContext();
  Program program = compile(context, "increment");
  Positions memory(context, 2 * kSize);
  // The output lies wholly below the input's first element.
  program.runStridedInto(context, {memory.at(kSize, {kSize}, {-1})},
                         {memory.at(0, {kSize}, {}).array});
  Ints found = memory.buffer.read<int32_t>();
  for (int32_t i = 0; i < kSize; ++i)
    CHECK(found[i] == kSize - i + 1);

  // Here it starts right after that element, where a dense input would go on.
  int64_t allocations = context.getStatistics().allocations;
  program.runStridedInto(context, {memory.at(kSize - 1, {kSize}, {-1})},
                         {memory.at(kSize, {kSize}, {}).array});
  CHECK(context.getStatistics().allocations == allocations);
  CHECK(memory.buffer.read<int32_t>().back() == kSize + 2);
}

/// A native routine, which takes its argument to be dense.
const char *incrementNatively(const acc_routine_call *call) {
  const auto &context = *static_cast<const Context *>(call->user_data);
  acc_array output = call->arguments[0];
  acc::check(call->allocate(call, 0, output.extents, &output.data));
  compile(context, "increment")
      .runInto(context, {call->arguments[0]}, {output}, call->stream);
  return nullptr;
}

void testWholeArrays() {
  Context context = createContext();
  Positions memory(context, 10);
  Strided odd = memory.at(9, {3}, {-4});
  std::vector<Buffer> swapped =
      compile(context, "swap")
          .runStrided(context, {odd, memory.at(2, {2}, {0})});
  CHECK(swapped[0].read<int32_t>() == Ints{2, 2});
  CHECK(swapped[1].read<int32_t>() == Ints{9, 5, 1});

  Program stir = compile(context, "stir");
  for (int64_t steps : {0, 3})
    CHECK(read(stir.runStrided(context, {odd, view(&steps, {})})) ==
          read(stir.run(context, {swapped[1], view(&steps, {})})));

  // Only a routine needs a dense copy. Its fallback does not.
  Program foreign = compile(context, "foreign");
  int64_t allocations = context.getStatistics().allocations;
  CHECK(read(foreign.runStrided(context, {odd})) == Ints{10, 6, 2});
  CHECK(context.getStatistics().allocations == allocations + 1);
  context.registerRoutine("step", incrementNatively, &context);
  CHECK(read(foreign.runStrided(context, {odd})) == Ints{10, 6, 2});
  CHECK(context.getStatistics().allocations == allocations + 3);
}

void testHostInputs() {
  constexpr int64_t kSize = 1 << 20;
  Context context = createContext();
  Program dot = compile(context, "dot");
  Ints numbers = count(0, kSize);
  int32_t one = 1;
  Strided sparse(view(&numbers.back(), {4}), {-kSize / 4});
  Strided ones(view(&one, {4}), {0});
  CHECK(read(dot.runStrided(context, {sparse, ones}))[0] ==
        (10 * kSize / 4) - 4);
  ones.array.extents[0] = kSize / 16;
  CHECK(read(dot.runStrided(context, {ones, ones}))[0] == kSize / 16);
  // Neither the gaps nor the repeats went to the device.
  CHECK(context.getStatistics().peak_bytes < kSize / 16);
}

void testErrors() {
  Context context = createContext();
  Program gather = compile(context, "gather");
  Positions memory(context, 10);
  auto run = [&](const Strided &indices) {
    return gather.runStrided(context, {memory.at(9, {3}, {-2}), indices});
  };
  FAILS(run(memory.at(0, {2}, {3})), ACC_ERROR_INDEX,
        "index 3 is out of bounds for axis 0 of extent 3");
  for (int64_t stride :
       {ACC_MAX_ELEMENTS / 2, -ACC_MAX_ELEMENTS / 2, INT64_MAX, INT64_MIN})
    INVALID(run(memory.at(0, {3}, {stride})),
            "argument 1: expected strides that span at most 2^48 elements");
  INVALID(run(memory.at(0, {2}, {1 - ACC_MAX_ELEMENTS})),
          "argument 1: expected strides that stay within the address space");
  INVALID(run(memory.at(0, {2, 2}, {1, 2})),
          "argument 1: expected tensor<?xi32>, found tensor<2x2xi32>");
  INVALID(run({view<int32_t>(nullptr, {2}), {-1}}),
          "argument 1: expected the elements of a tensor<2xi32>");
  INVALID(run(memory.at(0, {2}, {1, 1})), "a stride for each axis");
  INVALID(gather.runStrided(context, {memory.at(0, {2}, {2})}),
          "expected 2 inputs, found 1");
  CHECK(read(run(memory.at(2, {3}, {-1}))) == Ints{5, 7, 9});
}

void testDescribing() {
  Context context = createContext();
  Program swap = compile(context, "swap");
  acc_array shape = view<int32_t>(nullptr, {3}, ACC_MEMORY_DEVICE);
  auto explain = [](const Program &program) {
    return std::string(program.getExplanation());
  };
  CHECK(explain(swap.forStrides({shape, {shape, {1}}})) == explain(swap));
  Program version = swap.forStrides({shape, {shape, {2}}});
  CHECK(explain(swap).find("copy at") == std::string::npos);
  CHECK(explain(version).find("copy at programs.mlir:15") != std::string::npos);

  swap = Program();
  CHECK(version.countArguments() == 2);
  CHECK(read(version.run(context, {view(Ints{1}), view(Ints{2, 3})})) ==
        Ints{2, 3});
}

void testPipeline() {
  Context context = createContext();
  Program program = compile(context, "increment");
  Pipeline pipeline(context, program, {.depth = 4});
  Positions memory(context, 10);
  Ints numbers = count(0, 100'001);
  pipeline.pushStrided({{view(&numbers[2], {3}), {-1}}});
  pipeline.pushStrided({{view(numbers.data(), {2}), {100'000}}});
  pipeline.pushStrided({memory.at(1, {3}, {4})});
  pipeline.push({view(numbers.data(), {2})});
  std::ranges::fill(numbers, -1);
  for (const Ints &expected :
       {Ints{3, 2, 1}, Ints{1, 100'001}, Ints{2, 6, 10}, Ints{1, 2}})
    CHECK(read(pipeline.pop()) == expected);
}

/// Threads meet at each new layout, and there are more than a program keeps.
void testManyVersions() {
  Context context = createContext();
  Program program = compile(context, "last_element");
  Positions memory(context, 100);
  auto runAll = [&] {
    std::vector<int64_t> steps{1, 2, 4, 8};
    do {
      for (int64_t sign : {1, -1, 0}) {
        std::vector<int64_t> strides = steps;
        strides[0] *= sign;
        CHECK(read(program.runStrided(
                  context, {memory.at(50, {2, 2, 2, 2}, strides)}))[0] ==
              std::reduce(strides.begin(), strides.end(), int64_t{50}));
      }
    } while (std::ranges::next_permutation(steps).found);
  };
  {
    std::array threads{std::jthread(runAll), std::jthread(runAll),
                       std::jthread(runAll)};
  }
  CHECK(read(program.runStrided(
            context, {memory.at(50, {2, 2, 2, 2}, {1, 2, 4, 8})}))[0] == 65);
}

} // namespace

int main(int argc, char **argv) {
  return runMain(argc, argv,
                 {{"layouts", testLayouts},
                  {"output-over-span", testOutputOverSpan},
                  {"whole-arrays", testWholeArrays},
                  {"host-inputs", testHostInputs},
                  {"errors", testErrors},
                  {"describing", testDescribing},
                  {"pipeline", testPipeline},
                  {"many-versions", testManyVersions}});
}
