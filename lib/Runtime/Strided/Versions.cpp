//===- Versions.cpp - A program for each layout of its inputs -------------===//
//
// Each version has a lock of its own, so that it is compiled once while calls
// of the others go on. A call shares ownership of its version, which may be
// evicted in the meantime.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Versions.h"

#include <algorithm>

namespace acc::rt {

/// The most that are kept in memory. The disk cache brings back the others.
static constexpr size_t kMaxVersions = 64;

std::shared_ptr<const Program> Versions::get(const Layouts &layouts) {
  if (layouts.empty())
    return dense;
  std::shared_ptr<Entry> entry = findOrAdd(layouts);
  std::scoped_lock lock(entry->compiling);
  if (!entry->program)
    entry->program = compiler(layouts);
  return entry->program;
}

std::shared_ptr<Versions::Entry> Versions::findOrAdd(const Layouts &layouts) {
  std::shared_ptr<Entry> destroyedUnlocked;
  std::scoped_lock lock(mutex);
  auto found = std::ranges::find(entries, layouts, &Entry::layouts);
  if (found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
    return entries.front();
  }
  auto added = std::make_shared<Entry>();
  added->layouts = layouts;
  entries.push_front(added);
  if (entries.size() > kMaxVersions) {
    destroyedUnlocked = std::move(entries.back());
    entries.pop_back();
  }
  return added;
}

} // namespace acc::rt
