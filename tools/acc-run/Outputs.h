//===- Outputs.h - Where results go -----------------------------*- C++ -*-===//
//
// To .npy files or to standard output. No file changes unless all of it
// succeeds.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_OUTPUTS_H
#define ACCDIALECT_TOOLS_ACC_RUN_OUTPUTS_H

#include "Options.h"

#include <sys/types.h>

#include <set>

namespace acc::tool {

/// The files that a run reads, whatever names they go by.
class ReadFiles {
public:
  /// Those that the options name.
  explicit ReadFiles(const Options &options);

  /// Ignores what is not a file, such as a literal.
  void add(const std::string &path);
  /// Throws if writing .npy there would belie the name, or destroy an input or
  /// a file of another kind.
  void checkOutput(const std::string &path) const;

private:
  std::set<std::pair<dev_t, ino_t>> files;
};

/// Writes the first results to `paths`, and prints those whose path is "-" or
/// missing.
void writeResults(std::span<const Buffer> results,
                  std::span<const std::string> paths);

/// Throws if anything written to standard output has been lost.
void flushStandardOutput();

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_OUTPUTS_H
