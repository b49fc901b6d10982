//===- Image.cpp - A program that was compiled ahead of time --------------===//

#include "AccDialect/Runtime/Image.h"

#include "AccDialect/Runtime/Error.h"

#include <algorithm>
#include <mutex>

namespace acc::rt {
namespace {

Error wrongVersion() {
  return invalidArgument("the program was exported by another version of acc; "
                         "export it again");
}

void resolve(std::span<Symbol> imports) {
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::span<const Symbol> symbols = getAbiSymbols();
  for (Symbol &wanted : imports) {
    auto found = std::ranges::find(symbols, std::string_view(wanted.name),
                                   &Symbol::name);
    if (found == symbols.end())
      throw wrongVersion();
    // Another thread may be running the program, from an earlier load.
    if (wanted.address != found->address)
      wanted.address = found->address;
  }
}

} // namespace

Artifact loadImage(const acc_image &image, Target target) {
  if (image.version != kArtifactVersion)
    throw wrongVersion();
  for (const auto &variant : std::span(image.variants, image.variantCount)) {
    std::optional<Artifact> artifact =
        deserialize({variant.artifact, variant.artifactSize});
    if (!artifact)
      throw wrongVersion();
    if (artifact->executable.target != target)
      continue;
    resolve({image.imports, image.importCount});
    artifact->executable.entry = variant.entry;
    return std::move(*artifact);
  }
  throw invalidArgument(
      "the program was not exported for this context's target");
}

} // namespace acc::rt
