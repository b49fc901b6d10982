//===- Profiling.h - Ranges on a profiler's timeline ------------*- C++ -*-===//
//
// NVTX is a header, which finds a profiler at run time. Without one, a range
// costs two tests of a pointer.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_PROFILING_H
#define ACCDIALECT_LIB_RUNTIME_PROFILING_H

namespace acc::rt {

/// Names what this thread does until the end of the scope.
class ProfiledRange {
public:
  explicit ProfiledRange(const char *name);
  ProfiledRange(const ProfiledRange &) = delete;
  ProfiledRange &operator=(const ProfiledRange &) = delete;
  ~ProfiledRange();
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_PROFILING_H
