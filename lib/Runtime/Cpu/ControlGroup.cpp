//===- ControlGroup.cpp - A container's limits ----------------------------===//
//
// A container often has its own group mounted as the top one, though its path
// still names it as the host does. Reading every directory on the way up covers
// that too. Where there is no limit, a file is missing or says `max` or -1.
//
//===----------------------------------------------------------------------===//

#include "ControlGroup.h"

#include <algorithm>
#include <fstream>

namespace acc::rt {

std::vector<std::string>
ControlGroup::findGroups(const std::string &controller) const {
  std::string top = root + "/sys/fs/cgroup/" + controller;
  std::vector<std::string> groups{top};
  std::ifstream lines(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
       std::getline(lines, path);)
    if (("," + controllers + ",").find("," + controller + ",") !=
        std::string::npos)
      for (; path.starts_with('/'); path.resize(path.rfind('/')))
        groups.push_back(top + path);
  return groups;
}

int64_t ControlGroup::getProcessors() const {
  int64_t least = INT64_MAX;
  auto limit = [&](std::istream &quotas, std::istream &periods) {
    int64_t quota = 0;
    int64_t period = 0;
    if (quotas >> quota && periods >> period && quota > 0 && period > 0)
      least = std::min(least, ((quota - 1) / period) + 1);
  };
  for (const std::string &group : findGroups("")) {
    std::ifstream both(group + "/cpu.max");
    limit(both, both);
  }
  for (const std::string &group : findGroups("cpu")) {
    std::ifstream quota(group + "/cpu.cfs_quota_us");
    std::ifstream period(group + "/cpu.cfs_period_us");
    limit(quota, period);
  }
  return least;
}

int64_t ControlGroup::getMemoryBytes() const {
  int64_t least = INT64_MAX;
  auto limit = [&](const std::string &path) {
    if (int64_t bytes = 0; std::ifstream(path) >> bytes)
      least = std::min(least, bytes);
  };
  for (const std::string &group : findGroups(""))
    limit(group + "/memory.max");
  for (const std::string &group : findGroups("memory"))
    limit(group + "/memory.limit_in_bytes");
  return least;
}

} // namespace acc::rt
