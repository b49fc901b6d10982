//===- Profiling.cpp - Ranges on a profiler's timeline --------------------===//
//
// A build whose CUDA headers do not include NVTX has no ranges.
//
//===----------------------------------------------------------------------===//

#include "Profiling.h"

#include <mutex>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
static void nvtxInitialize(const void *) {}
static void nvtxRangePushA(const char *) {}
static void nvtxRangePop() {}
#endif

namespace acc::rt {

ProfiledRange::ProfiledRange(const char *name) {
  // Left to the first range, NVTX would write its table while others read it.
  static std::once_flag once;
  std::call_once(once, nvtxInitialize, nullptr);
  nvtxRangePushA(name);
}

ProfiledRange::~ProfiledRange() { nvtxRangePop(); }

} // namespace acc::rt
