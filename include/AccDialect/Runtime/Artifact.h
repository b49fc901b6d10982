//===- Artifact.h - A compiled program, as bytes ----------------*- C++ -*-===//
//
// What the disk cache stores, and what an exported object embeds.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_ARTIFACT_H
#define ACCDIALECT_RUNTIME_ARTIFACT_H

#include "AccDialect/Runtime/Executable.h"

#include <optional>
#include <string_view>

namespace acc::rt {

/// Changes with the serial form, and with the meaning of Abi.h or Image.h.
inline constexpr uint32_t kArtifactVersion = 2;

struct Artifact {
  /// The tables and the PTX. It points to no code yet.
  Executable executable;
  /// The host code. Empty in an exported object, where a linker has placed it.
  std::string hostCode;
  /// If the kernels have no code yet: a byte for each that says whether it is
  /// likely to run, and then the bytecode to compile them from.
  std::string kernelSource;
  std::string warnings, explanation;
};

std::string serialize(const Artifact &artifact);
/// Nothing, if the bytes are of another version, or too few or too many.
std::optional<Artifact> deserialize(std::string_view bytes);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_ARTIFACT_H
