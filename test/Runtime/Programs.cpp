//===- Programs.cpp - Programs that need no compiler ----------------------===//
//
// Both kernels take a count, then pointers to the input, the output and one
// more: the addend, or the barrier's counter.
//
//===----------------------------------------------------------------------===//

#include "Programs.h"

#include "CAPI/Support.h"

#include <algorithm>
#include <bit>
#include <utility>

using namespace acc::rt;

namespace test {
namespace {

constexpr int32_t kThreads = 128;

/// Leaves a thread's first index in %i, and the size of the grid in %step.
std::string makePtx(std::string_view name, std::string_view body) {
  return concat(".version 7.0\n.target sm_70\n.address_size 64\n.entry ", name,
                R"(
(.param .u64 p0, .param .u64 p1, .param .u64 p2, .param .u64 p3) {
  .reg .pred %p;
  .reg .u32 %x, %y, %blocks, %threads;
  .reg .u64 %n, %from, %to, %extra, %first, %i, %j, %step, %a, %b;
  ld.param.u64 %n, [p0];
  ld.param.u64 %from, [p1];
  ld.param.u64 %to, [p2];
  ld.param.u64 %extra, [p3];
  mov.u32 %blocks, %nctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %x, %ctaid.x;
  mov.u32 %y, %tid.x;
  mad.lo.u32 %x, %x, %threads, %y;
  cvt.u64.u32 %i, %x;
  mul.wide.u32 %step, %blocks, %threads;
)",
                body, "}\n");
}

constexpr std::string_view kAdd = R"(
  setp.ge.u64 %p, %i, %n;
  @%p ret;
  mad.lo.u64 %a, %i, 4, %from;
  mad.lo.u64 %b, %i, 4, %to;
  ld.global.u32 %x, [%a];
  ld.global.u32 %y, [%extra];
  add.u32 %x, %x, %y;
  st.global.u32 [%b], %x;
  ret;
)";

/// Copies the input, meets the grid, then swaps what other blocks have copied.
constexpr std::string_view kReverse = R"(
  mov.u64 %first, %i;
copy:
  setp.ge.u64 %p, %i, %n;
  @%p bra arrive;
  mad.lo.u64 %a, %i, 4, %from;
  mad.lo.u64 %b, %i, 4, %to;
  ld.global.u32 %x, [%a];
  st.global.u32 [%b], %x;
  add.u64 %i, %i, %step;
  bra copy;
arrive:
  barrier.sync 0;
  setp.ne.u32 %p, %y, 0;
  @%p bra leave;
  red.release.gpu.global.add.u32 [%extra], 1;
spin:
  ld.acquire.gpu.global.u32 %x, [%extra];
  setp.ne.u32 %p, %x, %blocks;
  @%p bra spin;
leave:
  barrier.sync 0;
  mov.u64 %i, %first;
swap:
  sub.s64 %j, %n, %i;
  sub.s64 %j, %j, 1;
  setp.ge.s64 %p, %i, %j;
  @%p ret;
  mad.lo.u64 %a, %i, 4, %to;
  mad.lo.u64 %b, %j, 4, %to;
  ld.global.u32 %x, [%a];
  ld.global.u32 %y, [%b];
  st.global.u32 [%a], %y;
  st.global.u32 [%b], %x;
  add.u64 %i, %i, %step;
  bra swap;
)";

ArrayHeader *allocate(Call *call, int64_t length, int32_t result = -1) {
  return acc_rt_allocate(call, 0, ACC_I32, 1, &length, result, nullptr);
}

bool launch(Call *call, int64_t blocks, ArrayHeader *from, ArrayHeader *to,
            ArrayHeader *extra) {
  if (!to || !extra)
    return false;
  std::array slots{
      static_cast<Slot>(from->extents[0]), std::bit_cast<Slot>(from->data),
      std::bit_cast<Slot>(to->data), std::bit_cast<Slot>(extra->data)};
  if (!acc_rt_launch(call, 0, blocks, slots.data(), slots.size()))
    return false;
  acc_rt_release(call, from);
  acc_rt_release(call, extra);
  return true;
}

template <Extra Besides>
void addTen(Call *call, const Slot *arguments, Slot *results) {
  auto *array = std::bit_cast<ArrayHeader *>(arguments[0]);
  int64_t length = array->extents[0];
  if (Besides == Extra::Checks && !acc_rt_failure_record(call))
    return;
  for (int32_t result : {-1, 0}) {
    ArrayHeader *sums = allocate(call, length, result);
    if (!launch(call, (length / kThreads) + 1, array, sums,
                acc_rt_constant(call, 0)))
      return;
    array = sums;
  }
  if (Slot first = 0;
      Besides == Extra::ReadsBack && !acc_rt_read(call, array, 0, &first))
    return;
  results[0] = std::bit_cast<Slot>(array);
  results[1] = length;
}

void reverse(Call *call, const Slot *arguments, Slot *results) {
  auto *array = std::bit_cast<ArrayHeader *>(arguments[0]);
  ArrayHeader *reversed = allocate(call, array->extents[0], 0);
  ArrayHeader *counter = allocate(call, 1);
  if (counter && acc_rt_clear(call, counter, 4) &&
      launch(call, array->extents[0], array, reversed, counter))
    results[0] = std::bit_cast<Slot>(reversed);
}

constexpr std::array<int32_t, 7> kAddends{5, 1, 2, 3, 4, 6, 7};

class Interpreter {
public:
  static void run(Call *call, const Slot *arguments, Slot *results) {
    Interpreter self(call, std::bit_cast<ArrayHeader *>(arguments[0]));
    std::string_view script = std::bit_cast<const char *>(arguments[1]);
    if (!self.addends)
      return;
    for (size_t i = 0; i < script.size(); ++i)
      if (!self.step(script[i], i))
        return;
    acc_rt_release(call, self.addends);
    results[0] = std::bit_cast<Slot>(self.array);
  }

private:
  Interpreter(Call *call, ArrayHeader *array)
      : call(call), array(array), addends(acc_rt_constant(call, 0)) {}

  bool step(char letter, size_t position) {
    switch (letter) {
    case 'a':
    case 'b':
      return apply(letter - 'a', getAddend(0));
    case 'n':
      return apply(0, getAddend(position));
    case 'z':
    case 'x':
      return applyWithScratch(letter == 'z' ? 0 : 2);
    case 'r':
      if (Slot first = 0; acc_rt_read(call, array, 0, &first))
        return apply(0, getAddend(first));
      return false;
    case 't':
      array = acc_rt_truncate(call, 0, array,
                              std::max<int64_t>(array->extents[0] - 1, 1));
      return array;
    case 'c':
      acc_rt_retain(call, array);
      return replace(acc_rt_own(call, 0, array));
    case 'f':
      if (Slot from = std::bit_cast<Slot>(array), to = 0;
          acc_rt_call_routine(call, 0, &from, &to))
        return replace(std::bit_cast<ArrayHeader *>(to));
      return false;
    default:
      acc_rt_fail(call, 0, 0, 0);
      return false;
    }
  }

  void *getAddend(size_t index) const {
    return static_cast<int32_t *>(addends->data) + (index % kAddends.size());
  }

  bool replace(ArrayHeader *next) {
    acc_rt_release(call, std::exchange(array, next));
    return next;
  }

  bool fill(ArrayHeader *to, int32_t kernel, void *from, void *extra) const {
    std::array slots{static_cast<Slot>(to->extents[0]),
                     std::bit_cast<Slot>(from), std::bit_cast<Slot>(to->data),
                     std::bit_cast<Slot>(extra)};
    return acc_rt_launch(call, kernel, (to->extents[0] / kThreads) + 1,
                         slots.data(), slots.size());
  }

  bool apply(int32_t kernel, void *extra) {
    ArrayHeader *next = allocate(call, array->extents[0]);
    return next && fill(next, kernel, array->data, extra) && replace(next);
  }

  bool applyWithScratch(int32_t kernel) {
    ArrayHeader *scratch = allocate(call, 1);
    if (!scratch || !fill(scratch, 1, getAddend(0), getAddend(0)) ||
        !acc_rt_clear(call, scratch, 4) || !apply(kernel, scratch->data))
      return false;
    acc_rt_release(call, scratch);
    return true;
  }

  Call *call;
  ArrayHeader *array, *addends;
};

Executable makeExecutable(const char *kernel, std::string_view body) {
  ValueType vector{.element = Element::I32, .extents = {kDynamicExtent}};
  return {.target = Target::Cuda,
          .signature = {.arguments = {vector}, .results = {vector}},
          .sites = {{.location = "program:1:1"}},
          .kernels = {{.name = kernel,
                       .threads = kThreads,
                       .code = makePtx(kernel, body)}}};
}

acc::Program wrap(Executable executable) {
  return acc::Program(
      new acc_program(std::make_shared<Program>(std::move(executable))));
}

} // namespace

acc::Program makeAddTen(Extra extra) {
  constexpr std::array kEntries{addTen<Extra::Nothing>, addTen<Extra::Checks>,
                                addTen<Extra::ReadsBack>};
  Executable executable = makeExecutable("add", kAdd);
  executable.entry = kEntries.at(static_cast<size_t>(extra));
  executable.signature.results.push_back(
      {.element = Element::I64, .isScalar = true});
  executable.constants = {
      {.type = {.element = Element::I32}, .bytes = {5, 0, 0, 0}}};
  return wrap(std::move(executable));
}

acc::Program makeReverse() {
  Executable executable = makeExecutable("reverse", kReverse);
  executable.entry = reverse;
  executable.kernels[0].cooperative = true;
  return wrap(std::move(executable));
}

acc::Program makeInterpreter() {
  Executable executable = makeExecutable("add", kAdd);
  executable.entry = Interpreter::run;
  executable.routines = {{.name = "copy", .signature = executable.signature}};
  executable.signature.arguments.push_back(
      {.element = Element::I64, .isScalar = true});
  executable.kernels.push_back(executable.kernels[0]);
  executable.kernels.push_back(makeExecutable("reverse", kReverse).kernels[0]);
  executable.kernels.back().cooperative = true;
  auto bytes = std::bit_cast<std::array<char, sizeof(kAddends)>>(kAddends);
  executable.constants = {
      {.type = {.element = Element::I32, .extents = {kAddends.size()}},
       .bytes = {bytes.begin(), bytes.end()}}};
  return wrap(std::move(executable));
}

std::vector<int32_t> interpretOnHost(std::vector<int32_t> numbers,
                                     std::string_view script) {
  auto add = [&](size_t index) {
    for (int32_t &number : numbers)
      number += kAddends.at(index % kAddends.size());
  };
  for (size_t i = 0; i < script.size(); ++i) {
    if (script[i] == 'a' || script[i] == 'b')
      add(0);
    else if (script[i] == 'n')
      add(i);
    else if (script[i] == 'r')
      add(numbers[0]);
    else if (script[i] == 't' && numbers.size() > 1)
      numbers.pop_back();
    else if (script[i] == 'x')
      std::ranges::reverse(numbers);
  }
  return numbers;
}

} // namespace test
