//===- Hosted.cpp - What a host compiler's code calls ---------------------===//

#include "AccDialect/Runtime/Hosted.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

using namespace acc::rt;

struct acc::rt::HostedCall {
  std::vector<acc_buffer *> results;
  /// Those of the results.
  int64_t *words = nullptr;
};

static void check(acc_status status) {
  if (status == ACC_OK)
    return;
  std::fprintf(stderr, "%s\n", acc_last_error());
  std::fflush(nullptr);
  std::abort();
}

/// There is one for each target, for the life of the process.
static acc_context *getContext(int64_t flags) {
  static std::array<std::pair<std::once_flag, acc_context *>, kTargetMask + 1>
      contexts;
  auto &[once, context] = contexts[flags & kTargetMask];
  std::call_once(once, [&] {
    acc_context_options options{
        .size = sizeof(options),
        .target = static_cast<acc_target>(flags & kTargetMask)};
    check(acc_context_create(&options, &context));
  });
  return context;
}

static acc_program *getProgram(acc_program *&slot, const char *source,
                               size_t size, int64_t flags) {
  std::atomic_ref shared(slot);
  if (acc_program *known = shared.load())
    return known;
  acc_compile_options options{.size = sizeof(options),
                              .entry = source,
                              .unchecked = (flags & kUnchecked) != 0,
                              .contract = (flags & kContract) != 0,
                              .fast_math = (flags & kFastMath) != 0};
  size_t skipped = std::strlen(source) + 1;
  acc_program *program = nullptr;
  check(acc_compile(getContext(flags), source + skipped, size - skipped, source,
                    &options, &program));
  if (acc_program *earlier = nullptr;
      !shared.compare_exchange_strong(earlier, program))
    acc_program_free(program);
  return shared.load();
}

// NOLINTBEGIN(readability-identifier-naming)

HostedCall *acc_hosted_run(acc_program **slot, const char *source, size_t size,
                           int64_t flags, int64_t *words) {
  acc_program *program = getProgram(*slot, source, size, flags);
  std::vector<acc_array> inputs;
  std::vector<const int64_t *> strides;
  while (const acc_type *type = acc_program_argument(program, inputs.size())) {
    inputs.push_back({.data = std::bit_cast<void *>(*words++),
                      .dtype = type->dtype,
                      .memory = ACC_MEMORY_HOST,
                      .rank = type->rank});
    std::copy_n(words, type->rank, inputs.back().extents);
    words += type->rank;
    strides.push_back(words);
    words += type->rank;
  }

  auto call = std::make_unique<HostedCall>();
  call->results.resize(acc_program_result_count(program));
  call->words = words;
  check(acc_run_strided(getContext(flags), program, nullptr, inputs.data(),
                        strides.data(), inputs.size(), nullptr,
                        call->results.data(), call->results.size()));
  for (acc_buffer *result : call->results) {
    const acc_array *array = acc_buffer_array(result);
    words = std::copy_n(array->extents, array->rank, words) + 1;
  }
  return call.release();
}

void acc_hosted_finish(HostedCall *call) {
  std::unique_ptr<HostedCall> owned(call);
  for (acc_buffer *result : call->results) {
    call->words += acc_buffer_array(result)->rank;
    check(acc_buffer_read(result, std::bit_cast<void *>(*call->words++),
                          SIZE_MAX));
    acc_buffer_free(result);
  }
}

// NOLINTEND(readability-identifier-naming)
