// Sums the squares of 0, 1, 2, ... in batches, from C++. Only three batches are
// on the device at a time, and one is made while the others are copied and run.

#include <acc.hpp>

#include <iostream>
#include <numeric>

constexpr std::string_view kSource = R"(
func.func @main(%xs: tensor<?xi64>) -> tensor<i64> {
  %squares = acc.map %xs : tensor<?xi64> -> tensor<?xi64> (%x: i64) {
    %square = arith.muli %x, %x : i64
    acc.yield %square : i64
  }
  %sum = acc.fold %squares : tensor<?xi64> -> tensor<i64> (%a: i64, %b: i64) {
    %s = arith.addi %a, %b : i64
    acc.yield %s : i64
  }
  return %sum : tensor<i64>
})";

constexpr int64_t kBatches = 20;
constexpr int64_t kBatchSize = 100000;

int main() try {
  acc::Context context;
  acc::Program program(context, kSource);
  acc::Pipeline pipeline(context, program);
  acc::Buffer batch =
      acc::Buffer::pinned(context, acc::view<int64_t>(nullptr, {kBatchSize}));
  auto *numbers = batch.getData<int64_t>();

  int64_t total = 0;
  auto collect = [&] { total += *pipeline.pop()[0].getData<int64_t>(); };
  for (int64_t i = 0; i < kBatches; ++i) {
    std::iota(numbers, numbers + kBatchSize, i * kBatchSize);
    if (pipeline.isFull())
      collect();
    pipeline.push({batch});
  }
  while (pipeline.countPending() > 0)
    collect();
  std::cout << total << '\n';
} catch (const acc::Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
