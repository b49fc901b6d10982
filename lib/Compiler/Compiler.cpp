//===- Compiler.cpp - From source text to an executable -------------------===//

#include "AccDialect/Compiler/Compiler.h"

#include "Build.h"
#include "Cache.h"

#include "AccDialect/Runtime/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <mutex>

using namespace acc;
using namespace mlir::accel;

BitcodeFile::BitcodeFile(std::string path) : path(std::move(path)) {
  if (auto file = llvm::MemoryBuffer::getFileAsStream(this->path))
    contents = (*file)->getBuffer();
  else
    error = file.getError();
}

/// Links an object file, and finds its functions. Returns the error, if any.
static llvm::Error
load(llvm::StringRef object,
     llvm::ArrayRef<std::pair<llvm::StringRef, std::shared_ptr<void> *>>
         functions) {
  llvm::Expected<LinkedObject> linked = LinkedObject::link(object);
  if (!linked)
    return linked.takeError();
  for (auto [name, function] : functions)
    if (llvm::Error error = linked->lookUp(name).moveInto(*function))
      return error;
  return llvm::Error::success();
}

namespace {
/// The kernels of a program, each compiled when it is first wanted.
class DeferredKernels {
public:
  DeferredKernels(const rt::Artifact &artifact, CompileOptions options,
                  std::optional<CacheEntry> program)
      : source(artifact.kernelSource, artifact.executable.kernels.size()),
        stubs(artifact.executable.kernels), options(std::move(options)),
        program(std::move(program)), images(stubs.size()) {}

  const rt::KernelImage &get(size_t index) {
    auto &[mutex, image] = images.at(index);
    std::scoped_lock lock(mutex);
    if (!image)
      image = link(fetch(index));
    return *image;
  }

private:
  rt::KernelImage fetch(size_t index) const;
  rt::KernelImage link(rt::KernelImage image) const;

  std::string source;
  /// They have only their names.
  std::vector<rt::KernelImage> stubs;
  CompileOptions options;
  std::optional<CacheEntry> program;
  std::vector<std::pair<std::mutex, std::optional<rt::KernelImage>>> images;
};
} // namespace

/// In the disk cache, a kernel is an artifact with nothing else.
rt::KernelImage DeferredKernels::fetch(size_t index) const {
  if (std::optional<rt::Artifact> stored =
          program ? program->getKernel(index).read() : std::nullopt)
    return stored->executable.kernels.at(0);

  std::string diagnostics;
  std::optional<rt::KernelImage> built =
      buildKernel(source, stubs.at(index).name, options, diagnostics);
  if (!built)
    throw rt::Error(ACC_ERROR_INTERNAL,
                    "internal error: cannot compile a kernel: ", diagnostics);
  if (program)
    program->getKernel(index).write({.executable = {.kernels = {*built}}});
  return *built;
}

rt::KernelImage DeferredKernels::link(rt::KernelImage image) const {
  if (options.target == rt::Target::Cuda)
    return image;
  if (llvm::Error error = load(image.code, {{image.name, &image.function}}))
    throw rt::Error(ACC_ERROR_INTERNAL,
                    "internal error: cannot link a kernel: ",
                    llvm::toString(std::move(error)));
  return image;
}

static Compilation start(rt::Artifact artifact, const CompileOptions &options,
                         const std::optional<CacheEntry> &entry,
                         bool isCached) {
  rt::Executable &executable = artifact.executable;
  bool isDeferred = !artifact.kernelSource.empty();
  std::vector functions{
      std::pair(llvm::StringRef(kEntryName), &executable.code)};
  if (executable.target == rt::Target::Simulator && !isDeferred)
    for (rt::KernelImage &kernel : executable.kernels)
      functions.emplace_back(kernel.name, &kernel.function);
  if (llvm::Error error = load(artifact.hostCode, functions))
    return {.diagnostics = "error: " + llvm::toString(std::move(error))};
  executable.entry =
      reinterpret_cast<decltype(executable.entry)>(executable.code.get());
  if (isDeferred) {
    executable.compileKernel = std::bind_front(
        &DeferredKernels::get,
        std::make_shared<DeferredKernels>(artifact, options, entry));
    for (int32_t index = 0; index < std::ssize(executable.kernels); ++index)
      if (artifact.kernelSource[index])
        executable.likelyKernels.push_back(index);
  }
  return {.executable = std::move(artifact.executable),
          .diagnostics = std::move(artifact.warnings),
          .explanation = std::move(artifact.explanation),
          .isCached = isCached};
}

Compilation acc::compile(std::string_view source, std::string_view name,
                         const CompileOptions &options) {
  std::optional<CacheEntry> entry = CacheEntry::locate(source, name, options);
  if (std::optional<rt::Artifact> stored = entry ? entry->read() : std::nullopt)
    return start(std::move(*stored), options, entry, /*isCached=*/true);

  std::string diagnostics;
  std::optional<rt::Artifact> built = build(
      source, name, options, Cpu::getNative(), HostCode::Object, diagnostics);
  if (!built)
    return {.diagnostics = std::move(diagnostics)};
  if (entry)
    entry->write(*built);
  return start(std::move(*built), options, entry, /*isCached=*/false);
}

std::vector<bool> acc::findReadInputs(std::string_view source,
                                      std::string_view name,
                                      std::string_view entry) {
  std::string diagnostics;
  if (auto flags = findReadArguments(source, name, entry, diagnostics))
    return *flags;
  throw rt::Error(ACC_ERROR_COMPILE,
                  llvm::StringRef(diagnostics).rtrim().str());
}
