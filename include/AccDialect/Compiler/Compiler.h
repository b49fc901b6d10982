//===- Compiler.h - From source text to an executable -----------*- C++ -*-===//

#ifndef ACCDIALECT_COMPILER_COMPILER_H
#define ACCDIALECT_COMPILER_COMPILER_H

#include "AccDialect/Runtime/Executable.h"

#include <optional>
#include <string_view>
#include <system_error>

namespace acc {

/// LLVM bitcode that defines scalar foreign functions. The file is read at
/// once, so that all versions of a program get the same functions.
struct BitcodeFile {
  explicit BitcodeFile(std::string path);

  std::string path, contents;
  /// Why it could not be read, which the compiler reports.
  std::error_code error;
};

struct CompileOptions {
  rt::Target target = rt::Target::Cpu;
  std::string entry = "main";
  /// The GPU that PTX is generated for.
  std::string chip = "sm_90";
  bool checked = true;
  bool contract = false;
  bool fastMath = false;
  bool fuse = true;
  std::vector<BitcodeFile> bitcodeFiles;
  /// Overrides of the skeletons' tunings, as `name=value,name=value`.
  std::string tuning;
  rt::Layouts layouts;
};

struct Compilation {
  /// Empty if there was an error.
  std::optional<rt::Executable> executable;
  /// Errors and warnings, each with its location and its line of source.
  std::string diagnostics;
  /// The kernels, what fused into each, their strategies and the temporaries.
  std::string explanation;
  /// Whether the code came from the disk cache.
  bool isCached = false;
};

/// Compiles MLIR text or bytecode; `name` is what locations call it. Needs no
/// GPU, and may run on several threads at once. Uses the disk cache.
Compilation compile(std::string_view source, std::string_view name,
                    const CompileOptions &options);

/// For each argument of a program, whether it needs more than the extents.
/// Throws if the program has an error.
std::vector<bool> findReadInputs(std::string_view source, std::string_view name,
                                 std::string_view entry);

/// The whole of `acc-opt`.
int optMain(int argc, char **argv);
/// The whole of `acc-export`.
int exportMain(int argc, char **argv);

} // namespace acc

#endif // ACCDIALECT_COMPILER_COMPILER_H
