//===- Profiling.cpp - Ranges on a profiler's timeline --------------------===//
//
// A build whose CUDA headers do not include NVTX has no ranges.
//
//===----------------------------------------------------------------------===//

#include "Profiling.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
static void nvtxRangePushA(const char *) {}
static void nvtxRangePop() {}
#endif

namespace acc::rt {

ProfiledRange::ProfiledRange(const char *name) { nvtxRangePushA(name); }
ProfiledRange::~ProfiledRange() { nvtxRangePop(); }

} // namespace acc::rt
