//===- Program.cpp - Executables on devices -------------------------------===//
//
// Translates signatures for the C API, and loads kernels and constants lazily.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Program.h"

#include "AccDialect/Runtime/Context.h"
#include "AccDialect/Runtime/Error.h"
#include "Runtime/Cuda/Batcher.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace acc::rt {

static_assert(kMaxRank == ACC_MAX_RANK && kMaxElements == ACC_MAX_ELEMENTS &&
              kDynamicExtent == ACC_DYNAMIC_EXTENT);
static_assert(static_cast<int>(Element::I8) == ACC_I8 &&
                  static_cast<int>(Element::F64) == ACC_F64 &&
                  static_cast<int>(Element::C128) == ACC_C128,
              "an element's number is that of its signed dtype");

acc_type toType(const ValueType &type) {
  auto dtype = static_cast<int>(type.element);
  if (type.isUnsigned && dtype >= ACC_I8 && dtype <= ACC_I64)
    dtype += ACC_U8 - ACC_I8;
  acc_type result{.dtype = static_cast<acc_dtype>(dtype),
                  .is_scalar = type.isScalar,
                  .rank = static_cast<int32_t>(type.extents.size())};
  std::ranges::copy(type.extents, result.extents);
  return result;
}

acc_target toTarget(Target target) {
  if (target == Target::Cpu)
    return ACC_TARGET_CPU;
  return target == Target::Cuda ? ACC_TARGET_CUDA : ACC_TARGET_SIM;
}

Types::Types(const Signature &signature) {
  for (const ValueType &type : signature.arguments)
    arguments.push_back(toType(type));
  for (const ValueType &type : signature.results)
    results.push_back(toType(type));
}

Program::Program(Executable executable, Report report, Layouts layouts)
    : executable(std::move(executable)), types(this->executable.signature),
      report(std::move(report)), layouts(std::move(layouts)),
      isLong(std::ranges::count(this->executable.sites, kInterruptibleSite,
                                &Site::message) > 0) {}

Program::~Program() {
  for (const std::weak_ptr<Context> &user : users)
    if (std::shared_ptr<Context> context = user.lock())
      context->retire(*this);
}

void Program::addUser(std::weak_ptr<Context> context) const {
  std::scoped_lock lock(mutex);
  std::erase_if(users, [](const auto &user) { return user.expired(); });
  users.push_back(std::move(context));
}

LoadedProgram::LoadedProgram(Device &device, const Executable &executable)
    : device(device), executable(executable),
      kernels(executable.kernels.size()),
      constants(executable.constants.size()),
      graphs(std::make_unique<GraphCache>(device)) {}

LoadedProgram::~LoadedProgram() {
  cleanUp([&] {
    DeviceScope scope(device);
    cleanUp([&] { device.synchronizeAllStreams(); });
    for (const Upload &constant : constants)
      if (constant.data)
        cleanUp([&] {
          device.deallocate(constant.data, constant.bytes,
                            device.getSetupStream());
        });
  });
}

static bool hasEnded(const GraphEnd &end) { return *end; }

void LoadedProgram::addCapture(GraphEnd end) {
  std::scoped_lock lock(mutex);
  std::erase_if(captures, hasEnded);
  captures.insert(std::move(end));
}

bool LoadedProgram::isCaptured() const {
  std::scoped_lock lock(mutex);
  return !std::ranges::all_of(captures, hasEnded);
}

void LoadedProgram::load(int32_t index) {
  const KernelImage &image = executable.getKernel(index);
  if (executable.target != Target::Cpu)
    kernels[index] = device.load(image);
}

/// Compiles and loads them on several threads. One that fails is tried again
/// when it is launched, which reports the error.
void LoadedProgram::loadLikelyKernels() {
  const std::vector<int32_t> &likely = executable.likelyKernels;
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t own = next++; own < likely.size(); own = next++)
      cleanUp([&] {
        DeviceScope scope(device);
        load(likely[own]);
      });
  };
  size_t count = std::min<size_t>(likely.size(), countUsableProcessors());
  std::vector<std::jthread> helpers;
  cleanUp([&] {
    while (helpers.size() + 1 < count)
      helpers.emplace_back(work);
  });
  if (!helpers.empty())
    work();
}

Kernel &LoadedProgram::getKernel(int32_t index) {
  std::scoped_lock lock(mutex);
  if (!std::exchange(hasLoaded, true))
    loadLikelyKernels();
  if (!kernels.at(index))
    load(index);
  return *kernels[index];
}

Task LoadedProgram::getTask(int32_t index) {
  std::scoped_lock lock(mutex);
  if (!std::exchange(hasLoaded, true))
    loadLikelyKernels();
  return reinterpret_cast<Task>(executable.getKernel(index).function.get());
}

void *LoadedProgram::getConstant(int32_t index) {
  std::scoped_lock lock(mutex);
  Upload &constant = constants.at(index);
  const std::vector<char> &contents = executable.constants[index].bytes;
  if (constant.isComplete || contents.empty())
    return constant.data;

  Stream stream = device.getSetupStream();
  constant.bytes = std::ssize(contents);
  if (!constant.data)
    constant.data = device.allocate(constant.bytes, stream);
  device.write(constant.data, contents.data(), constant.bytes, stream);
  constant.isComplete = true;
  return constant.data;
}

} // namespace acc::rt
