//===- Cache.h - Compiled programs on disk ----------------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_CACHE_H
#define ACC_LIB_COMPILER_CACHE_H

#include "AccDialect/Compiler/Compiler.h"
#include "AccDialect/Runtime/Artifact.h"

namespace acc {

/// The place of one compilation in the disk cache. Nothing here reports an
/// error: a cache that cannot be used only costs time.
class CacheEntry {
public:
  /// Nothing if the cache is off, or this compiler has no lasting identity.
  static std::optional<CacheEntry> locate(std::string_view source,
                                          std::string_view name,
                                          const CompileOptions &options);

  /// The entry of one of the program's kernels.
  CacheEntry getKernel(size_t index) const {
    return {directory, key + "-" + std::to_string(index)};
  }

  /// Nothing if the entry is missing or damaged.
  std::optional<rt::Artifact> read() const;
  /// Also evicts the entries that were used least recently.
  void write(const rt::Artifact &artifact) const;

private:
  CacheEntry(std::string directory, std::string key)
      : directory(std::move(directory)), key(std::move(key)) {}

  std::string getPath() const;

  std::string directory, key;
};

} // namespace acc

#endif // ACC_LIB_COMPILER_CACHE_H
