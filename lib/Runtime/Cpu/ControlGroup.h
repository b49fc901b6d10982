//===- ControlGroup.h - A container's limits --------------------*- C++ -*-===//
//
// Linux shows a process all of the machine's processors and memory, and then
// throttles or kills it for using more than its control group may.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CONTROLGROUP_H
#define ACCDIALECT_LIB_RUNTIME_CONTROLGROUP_H

#include <cstdint>
#include <string>
#include <vector>

namespace acc::rt {

/// Each limit is the lowest of the process's group and those around it, in
/// either version of control groups. It is `INT64_MAX` if there is none.
class ControlGroup {
public:
  /// `root` holds `proc` and `sys`.
  explicit ControlGroup(std::string root = "") : root(std::move(root)) {}

  /// The quota of processor time, rounded up to whole processors.
  int64_t getProcessors() const;
  int64_t getMemoryBytes() const;

private:
  /// The directories of those groups for a controller of version 1, or for
  /// version 2 if the name is empty.
  std::vector<std::string> findGroups(const std::string &controller) const;

  std::string root;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CONTROLGROUP_H
