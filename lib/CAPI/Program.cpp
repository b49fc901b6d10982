//===- Program.cpp - The C API: programs ----------------------------------===//

#include "AccDialect/Runtime/Image.h"
#include "AccDialect/Runtime/Strided.h"
#include "Support.h"

using namespace acc;
using namespace acc::capi;

namespace {

rt::Target getTarget(const acc_context &context) {
  acc_target target = context.context->getDevice().getInfo().target;
  if (target == ACC_TARGET_CPU)
    return rt::Target::Cpu;
  return target == ACC_TARGET_CUDA ? rt::Target::Cuda : rt::Target::Simulator;
}

/// A null program has no arguments, results or kernels.
std::span<const acc_type> getArguments(const acc_program *handle) {
  return handle ? handle->versions->getDense().getTypes().arguments
                : std::span<const acc_type>();
}

std::span<const acc_type> getResults(const acc_program *handle) {
  return handle ? handle->versions->getDense().getTypes().results
                : std::span<const acc_type>();
}

std::span<const rt::KernelImage> getKernels(const acc_program *handle) {
  if (!handle || handle->described->getExecutable().target != rt::Target::Cuda)
    return {};
  return handle->described->getExecutable().kernels;
}

template <typename T>
const T *lookUp(std::span<const T> items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)

acc_status acc_program_load(const acc_context *context, const acc_image *image,
                            acc_program **program) {
  return guard([&] {
    require(program, "program") = nullptr;
    rt::Artifact artifact = rt::loadImage(
        require(image, "image"), getTarget(require(context, "context")));
    *program = new acc_program(std::make_shared<rt::Program>(
        std::move(artifact.executable),
        rt::Report{.warnings = std::move(artifact.warnings),
                   .explanation = std::move(artifact.explanation)}));
  });
}

acc_status acc_program_for_strides(const acc_program *program,
                                   const acc_array *inputs,
                                   const int64_t *const *strides,
                                   size_t input_count, acc_program **version) {
  return guard([&] {
    require(version, "version") = nullptr;
    if (input_count > 0)
      require(inputs, "inputs");
    acc_program handle = require(program, "program");
    handle.ptx.reset();
    handle.described =
        rt::chooseVersion(*handle.versions, {{inputs, input_count}, strides},
                          rt::getHostInputs(*handle.described));
    *version = new acc_program(std::move(handle));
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
  return program ? program->described->getReport().warnings.c_str() : nullptr;
}

const char *acc_program_explanation(const acc_program *program) {
  return program ? program->described->getReport().explanation.c_str()
                 : nullptr;
}

int32_t acc_program_is_cached(const acc_program *program) {
  return program && program->described->getReport().isCached;
}

int32_t acc_program_may_run_long(const acc_program *program) {
  return program && program->described->mayRunLong();
}

size_t acc_program_kernel_count(const acc_program *program) {
  return getKernels(program).size();
}

const char *acc_program_kernel_name(const acc_program *program, size_t index) {
  const rt::KernelImage *kernel = lookUp(getKernels(program), index);
  return kernel ? kernel->name.c_str() : nullptr;
}

const char *acc_program_kernel_ptx(const acc_program *program, size_t index) {
  const char *ptx = nullptr;
  if (index < getKernels(program).size())
    guard([&] {
      rt::ForkBarrier barrier;
      std::scoped_lock compiling(barrier);
      ptx = program->described->getExecutable().getKernel(index).code.c_str();
    });
  return ptx;
}

/// The modules have one header, and may declare the same shared memory.
const char *acc_program_ptx(const acc_program *program) {
  constexpr const char *kHeaderEnd = ".address_size 64\n";
  std::string all;
  for (size_t index = 0; index < getKernels(program).size(); ++index) {
    const char *ptx = acc_program_kernel_ptx(program, index);
    if (!ptx)
      return nullptr;
    all += index == 0 ? ptx
                      : std::strstr(ptx, kHeaderEnd) + std::strlen(kHeaderEnd);
  }
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  if (program && !program->ptx)
    program->ptx = std::move(all);
  return program ? program->ptx->c_str() : nullptr;
}

// NOLINTEND(readability-identifier-naming)
