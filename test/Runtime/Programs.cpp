//===- Programs.cpp - Programs that need no compiler ----------------------===//
//
// Both kernels take a count, then pointers to the input, the output and one
// more: the addend, or the barrier's counter.
//
//===----------------------------------------------------------------------===//

#include "Programs.h"

#include "CAPI/Support.h"

#include <bit>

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

Executable makeExecutable(const char *kernel, std::string_view body) {
  ValueType vector{.element = Element::I32, .extents = {kDynamicExtent}};
  return {
      .target = Target::Cuda,
      .signature = {.arguments = {vector}, .results = {vector}},
      .sites = {{.location = "program:1:1"}},
      .kernels = {
          {.name = kernel, .threads = kThreads, .ptx = makePtx(kernel, body)}}};
}

acc::Program wrap(Executable executable) {
  return acc::Program(
      new acc_program{.program = Program(std::move(executable))});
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

} // namespace test
