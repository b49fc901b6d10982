//===- Compiler.cpp - From source text to an executable -------------------===//

#include "AccDialect/Compiler/Compiler.h"

#include "Build.h"
#include "Cache.h"

using namespace acc;
using namespace mlir::accel;

static Compilation start(rt::Artifact artifact, bool isCached) {
  if (llvm::Error error = load(artifact.hostCode, artifact.executable))
    return {.diagnostics = "error: " + llvm::toString(std::move(error))};
  return {.executable = std::move(artifact.executable),
          .diagnostics = std::move(artifact.warnings),
          .explanation = std::move(artifact.explanation),
          .isCached = isCached};
}

Compilation acc::compile(std::string_view source, std::string_view name,
                         const CompileOptions &options) {
  std::optional<CacheEntry> entry = CacheEntry::locate(source, name, options);
  if (std::optional<rt::Artifact> stored = entry ? entry->read() : std::nullopt)
    return start(std::move(*stored), /*isCached=*/true);

  std::string diagnostics;
  std::optional<rt::Artifact> built = build(
      source, name, options, Cpu::getNative(), HostCode::Object, diagnostics);
  if (!built)
    return {.diagnostics = std::move(diagnostics)};
  // A bitcode file may have changed since it was hashed.
  if (entry && entry == CacheEntry::locate(source, name, options))
    entry->write(*built);
  return start(std::move(*built), /*isCached=*/false);
}
