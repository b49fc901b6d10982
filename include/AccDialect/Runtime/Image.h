//===- Image.h - A program that was compiled ahead of time ------*- C++ -*-===//
//
// The data that `acc-export` lays out in an object file. The code in that file
// calls the runtime through a table of imports, which loading fills in. So the
// file links to no part of acc, and serves with either of its libraries.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_IMAGE_H
#define ACCDIALECT_RUNTIME_IMAGE_H

#include "AccDialect/Runtime/Abi.h"
#include "AccDialect/Runtime/Artifact.h"

struct acc_image {
  /// The program for one target.
  struct Variant {
    const char *artifact;
    uint64_t artifactSize;
    decltype(acc::rt::Executable::entry) entry;
  };

  /// `kArtifactVersion`, which the meaning of the rest depends on.
  uint64_t version;
  const Variant *variants;
  uint64_t variantCount;
  acc::rt::Symbol *imports;
  uint64_t importCount;
};

namespace acc::rt {

/// The variant for a target, ready to run. Throws if there is none, or if the
/// image is for another version of the runtime.
Artifact loadImage(const acc_image &image, Target target);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_IMAGE_H
