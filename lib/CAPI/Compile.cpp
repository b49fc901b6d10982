//===- Compile.cpp - The C API: compiling ---------------------------------===//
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

/// What a program keeps in order to compile its versions.
struct Recipe {
  std::shared_ptr<const rt::Program>
  operator()(const rt::Layouts &layouts) const {
    CompileOptions wanted = options;
    wanted.layouts = layouts;
    // LLVM has locks of its own.
    rt::ForkBarrier barrier;
    std::scoped_lock compiling(barrier);
    auto [executable, diagnostics, explanation, isCached] =
        compile(source, name, wanted);
    if (!executable) {
      diagnostics.erase(diagnostics.find_last_not_of('\n') + 1);
      throw rt::Error(ACC_ERROR_COMPILE, diagnostics);
    }
    return std::make_shared<rt::Program>(
        std::move(*executable),
        rt::Report{.warnings = std::move(diagnostics),
                   .explanation = std::move(explanation),
                   .isCached = isCached},
        layouts);
  }

  std::string source, name;
  CompileOptions options;
};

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
    Recipe recipe{.source = {&require(source, "source"), source_size},
                  .name = name ? name : "<source>",
                  .options =
                      translate(readVersioned(options, "options"), device)};
    std::shared_ptr<const rt::Program> dense = recipe({});
    *program = new acc_program(std::move(dense), std::move(recipe));
  });
}

acc_status acc_find_read_inputs(const char *source, size_t source_size,
                                const char *name, const char *entry,
                                int32_t *flags, size_t count) {
  return guard([&] {
    rt::ForkBarrier barrier;
    std::scoped_lock compiling(barrier);
    std::vector<bool> found =
        findReadInputs({&require(source, "source"), source_size},
                       name ? name : "<source>", entry ? entry : "main");
    if (found.size() != count)
      throw rt::invalidArgument("expected a count of ", found.size(),
                                ", found ", count);
    if (count > 0)
      std::ranges::copy(found, &require(flags, "flags"));
  });
}

// These let tools share this library's copy of MLIR, and are no part of the
// API.

extern "C" ACC_API int acc_opt_main(int argc, char **argv) {
  return optMain(argc, argv);
}

extern "C" ACC_API int acc_export_main(int argc, char **argv) {
  return exportMain(argc, argv);
}

// NOLINTEND(readability-identifier-naming)
