//===- Versions.h - A program for each layout of its inputs -----*- C++ -*-===//
//
// What the C API hands out as `acc_program`. The version that a call runs
// depends on that call alone, so the bits of its results never depend on which
// calls came before.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_VERSIONS_H
#define ACCDIALECT_RUNTIME_VERSIONS_H

#include "AccDialect/Runtime/Program.h"

#include <list>

namespace acc::rt {

/// Is thread-safe.
class Versions {
public:
  /// Throws if it fails.
  using Compiler =
      std::function<std::shared_ptr<const Program>(const Layouts &)>;

  /// A program that was compiled ahead of time has no compiler.
  explicit Versions(std::shared_ptr<const Program> dense,
                    Compiler compiler = {})
      : dense(std::move(dense)), compiler(std::move(compiler)) {}

  const Program &getDense() const { return *dense; }
  bool canCompile() const { return static_cast<bool>(compiler); }
  /// Compiles the version unless it is among those that were used last.
  std::shared_ptr<const Program> get(const Layouts &layouts);

private:
  struct Entry {
    Layouts layouts;
    Mutex compiling;
    std::shared_ptr<const Program> program;
  };

  std::shared_ptr<Entry> findOrAdd(const Layouts &layouts);

  std::shared_ptr<const Program> dense;
  Compiler compiler;
  Mutex mutex;
  /// The one that was used last comes first.
  std::list<std::shared_ptr<Entry>> entries;
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_VERSIONS_H
