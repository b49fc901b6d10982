//===- Outputs.h - Where results go -----------------------------*- C++ -*-===//
//
// To .npy files or to standard output. No file changes unless all of it
// succeeds.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_OUTPUTS_H
#define ACCDIALECT_TOOLS_ACC_RUN_OUTPUTS_H

#include "Support.h"

namespace acc::tool {

/// Writes the first results to `paths`, and prints those whose path is "-" or
/// missing.
void writeResults(std::span<const Buffer> results,
                  std::span<const std::string> paths);

/// Throws if anything written to standard output has been lost.
void flushStandardOutput();

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_OUTPUTS_H
