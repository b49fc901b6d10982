//===- Hosted.h - What a host compiler's code calls -------------*- C++ -*-===//
//
// `--acc-lower-calls` emits two calls for each run of a program. All that they
// take are words, so that they do not depend on how the host passes a memref.
//
// `words` has, for each argument, its address, extents and strides. Then for
// each result it has room for its extents, which the first call fills in, and
// for the address that the second copies it to.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_HOSTED_H
#define ACCDIALECT_RUNTIME_HOSTED_H

#include "AccDialect/acc.h"

namespace acc::rt {

/// The low bits are an `acc_target`.
enum HostedFlag : uint8_t {
  kTargetMask = 15,
  kUnchecked = 16,
  kContract = 32,
  kFastMath = 64
};

struct HostedCall;

} // namespace acc::rt

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// `source` is the entry's name, a zero, and the module. `slot` starts as null,
/// and keeps the compiled program. On a failure, this prints the message and
/// aborts, as `cf.assert` does.
ACC_API acc::rt::HostedCall *acc_hosted_run(acc_program **slot,
                                            const char *source, size_t size,
                                            int64_t flags, int64_t *words);
ACC_API void acc_hosted_finish(acc::rt::HostedCall *call);
}
// NOLINTEND(readability-identifier-naming)

#endif // ACCDIALECT_RUNTIME_HOSTED_H
