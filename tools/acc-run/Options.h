//===- Options.h - The command line of acc-run ------------------*- C++ -*-===//
//
// docs/acc-run.md is its manual.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_OPTIONS_H
#define ACCDIALECT_TOOLS_ACC_RUN_OPTIONS_H

#include "Support.h"

namespace acc::tool {

struct Options {
  std::string file;
  std::string entry = "main";
  acc_target target = ACC_TARGET_AUTO;
  int32_t device = 0;
  std::vector<std::string> inputs, outputs, bitcodeFiles;
  std::string chip, tuning, stream;
  uint64_t seed = 0;
  bool emitPtx = false, explain = false, bench = false;
  bool contract = false, fastMath = false, unchecked = false, noFuse = false;
  bool listDevices = false, help = false, version = false;
};

/// Throws if an option is unknown or malformed, or conflicts with another.
Options parseOptions(int argc, char **argv);
void printHelp();

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_OPTIONS_H
