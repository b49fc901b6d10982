//===- Compile.cpp - The C API: programs ----------------------------------===//
//
// The only part of the C API that calls the compiler.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Compiler/Compiler.h"
#include "Support.h"

using namespace acc;
using namespace acc::capi;

namespace {

rt::Target chooseTarget(acc_target requested, const acc_device_info *device) {
  switch (requested == ACC_TARGET_AUTO && device ? device->target : requested) {
  case ACC_TARGET_AUTO:
  case ACC_TARGET_CUDA:
    return rt::Target::Cuda;
  case ACC_TARGET_CPU:
    return rt::Target::Cpu;
  case ACC_TARGET_SIM:
#ifdef ACC_ENABLE_SIMULATOR
    return rt::Target::Simulator;
#else
    throw rt::Error(ACC_ERROR_DEVICE, "this build of acc has no simulator");
#endif
  }
  throw rt::invalidArgument("expected an acc_target, found ",
                            static_cast<int>(requested));
}

CompileOptions translate(const acc_compile_options &given,
                         const acc_device_info *device) {
  CompileOptions options;
  options.target = chooseTarget(given.target, device);
  if (given.entry)
    options.entry = given.entry;
  if (given.chip)
    options.chip = given.chip;
  else if (device && device->target == ACC_TARGET_CUDA)
    options.chip = device->chip;
  options.checked = !given.unchecked;
  options.contract = given.contract || given.fast_math;
  options.fastMath = given.fast_math;
  options.fuse = !given.no_fuse;
  for (size_t i = 0; i < given.bitcode_file_count; ++i) {
    require(given.bitcode_files, "bitcode_files");
    options.bitcodeFiles.emplace_back(
        &require(given.bitcode_files[i], "bitcode_files[i]"));
  }
  if (given.tuning)
    options.tuning = given.tuning;
  return options;
}

/// A null program has no arguments, results or kernels.
std::span<const acc_type> getArguments(const acc_program *handle) {
  return handle ? handle->program.getTypes().arguments
                : std::span<const acc_type>();
}

std::span<const acc_type> getResults(const acc_program *handle) {
  return handle ? handle->program.getTypes().results
                : std::span<const acc_type>();
}

std::span<const rt::KernelImage> getKernels(const acc_program *handle) {
  return handle ? handle->program.getExecutable().kernels
                : std::span<const rt::KernelImage>();
}

template <typename T>
const T *lookUp(std::span<const T> items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)

acc_status acc_compile(const acc_context *context, const char *source,
                       size_t source_size, const char *name,
                       const acc_compile_options *options,
                       acc_program **program) {
  return guard([&] {
    require(program, "program") = nullptr;
    const acc_device_info *device =
        context ? &context->context->getDevice().getInfo() : nullptr;
    Compilation compilation = compile(
        {&require(source, "source"), source_size}, name ? name : "<source>",
        translate(readVersioned(options, "options"), device));

    std::string &diagnostics = compilation.diagnostics;
    if (!compilation.executable) {
      diagnostics.erase(diagnostics.find_last_not_of('\n') + 1);
      throw rt::Error(ACC_ERROR_COMPILE, diagnostics);
    }
    *program = new acc_program{
        .program = rt::Program(std::move(*compilation.executable)),
        .warnings = std::move(diagnostics),
        .explanation = std::move(compilation.explanation),
        .isCached = compilation.isCached};
  });
}

void acc_program_free(acc_program *program) { delete program; }

size_t acc_program_argument_count(const acc_program *program) {
  return getArguments(program).size();
}

const acc_type *acc_program_argument(const acc_program *program, size_t index) {
  return lookUp(getArguments(program), index);
}

size_t acc_program_result_count(const acc_program *program) {
  return getResults(program).size();
}

const acc_type *acc_program_result(const acc_program *program, size_t index) {
  return lookUp(getResults(program), index);
}

const char *acc_program_warnings(const acc_program *program) {
  return program ? program->warnings.c_str() : nullptr;
}

const char *acc_program_explanation(const acc_program *program) {
  return program ? program->explanation.c_str() : nullptr;
}

int32_t acc_program_is_cached(const acc_program *program) {
  return program && program->isCached;
}

size_t acc_program_kernel_count(const acc_program *program) {
  return getKernels(program).size();
}

const char *acc_program_kernel_name(const acc_program *program, size_t index) {
  const rt::KernelImage *kernel = lookUp(getKernels(program), index);
  return kernel ? kernel->name.c_str() : nullptr;
}

const char *acc_program_kernel_ptx(const acc_program *program, size_t index) {
  const rt::KernelImage *kernel = lookUp(getKernels(program), index);
  return kernel ? kernel->ptx.c_str() : nullptr;
}

/// Lets `acc-opt` share this library's copy of MLIR. It is no part of the API.
extern "C" ACC_API int acc_opt_main(int argc, char **argv) {
  return optMain(argc, argv);
}

// NOLINTEND(readability-identifier-naming)
