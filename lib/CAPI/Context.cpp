//===- Context.cpp - The C API: errors, devices and contexts --------------===//
//
// Like Run.cpp, and unlike Compile.cpp, this needs nothing of the compiler.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Simulator/Simulator.h"
#include "AccDialect/Runtime/Values.h"
#include "Support.h"

using namespace acc;
using namespace acc::capi;

namespace {

/// Holds an error rather than its text, because copying one cannot fail.
thread_local std::optional<rt::Error> lastError;

/// That there is no GPU goes without saying. That it is unusable does not.
bool hasCudaDevice() {
  bool hasAny = false;
  try {
    hasAny = rt::countCudaDevices() > 0;
    rt::checkCudaChip(rt::getCudaDeviceInfo(0));
    return true;
  } catch (const rt::Error &error) {
    static std::atomic_flag hasSaid;
    if (hasAny && !hasSaid.test_and_set())
      std::fprintf(stderr, "acc: using the CPU, because %s\n", error.what());
    return false;
  }
}

std::unique_ptr<rt::Device> createDevice(const acc_context_options &options) {
  bool namesGpu = options.cuda_context || options.device != 0;
  if (options.target == ACC_TARGET_CUDA ||
      (options.target == ACC_TARGET_AUTO && (namesGpu || hasCudaDevice())))
    return rt::createCudaDevice(options.device, options.cuda_context);
  if (namesGpu)
    throw rt::invalidArgument("only the CUDA target has a choice of devices");
  if (options.target == ACC_TARGET_AUTO || options.target == ACC_TARGET_CPU)
    return rt::createCpuDevice();
  if (options.target != ACC_TARGET_SIM)
    throw rt::invalidArgument("expected an acc_target, found ",
                              static_cast<int>(options.target));
#ifdef ACC_ENABLE_SIMULATOR
  return sim::createDevice();
#else
  throw rt::Error(ACC_ERROR_DEVICE, "this build of acc has no simulator");
#endif
}

} // namespace

acc_status capi::recordCurrentError() noexcept {
  lastError = rt::getCurrentError();
  return lastError->getStatus();
}

// NOLINTBEGIN(readability-identifier-naming)

const char *acc_last_error() { return lastError ? lastError->what() : ""; }
const char *acc_version() { return ACC_VERSION; }

size_t acc_dtype_size(acc_dtype dtype) { return rt::getElementSize(dtype); }
const char *acc_dtype_name(acc_dtype dtype) { return rt::getName(dtype); }

int32_t acc_cuda_api_version() { return rt::getCudaApiVersion(); }

acc_status acc_cuda_driver_version(int32_t *version) {
  return guard([&] {
    require(version, "version") = 0;
    *version = rt::getCudaDriverVersion();
  });
}

acc_status acc_device_count(int32_t *count) {
  return guard([&] {
    require(count, "count") = 0;
    *count = rt::countCudaDevices();
  });
}

acc_status acc_device_get_info(int32_t ordinal, acc_device_info *info) {
  return guard(
      [&] { writeVersioned(rt::getCudaDeviceInfo(ordinal), info, "info"); });
}

acc_status acc_device_get_peer_info(int32_t ordinal, int32_t peer,
                                    acc_peer_info *info) {
  return guard([&] {
    writeVersioned(rt::getCudaPeerInfo(ordinal, peer), info, "info");
  });
}

acc_status acc_context_create(const acc_context_options *options,
                              acc_context **context) {
  return guard([&] {
    require(context, "context") = nullptr;
    acc_context_options given = readVersioned(options, "options");
    *context = new acc_context{
        std::make_shared<rt::Context>(createDevice(given), given.allocator)};
  });
}

void acc_context_free(acc_context *context) { delete context; }

acc_status acc_context_get_info(const acc_context *context,
                                acc_device_info *info) {
  return guard([&] {
    rt::Device &device = require(context, "context").context->getDevice();
    writeVersioned(device.getInfo(), info, "info");
  });
}

acc_status acc_context_get_statistics(const acc_context *context,
                                      acc_statistics *statistics) {
  return guard([&] {
    writeVersioned(require(context, "context").context->getStatistics(),
                   statistics, "statistics");
  });
}

void acc_context_reset_peak(acc_context *context) {
  if (context)
    context->context->resetPeak();
}

acc_status acc_register_routine(acc_context *context, const char *name,
                                acc_routine routine, void *user_data) {
  return guard([&] {
    require(context, "context")
        .context->setRoutine(&require(name, "name"),
                             {.function = routine, .userData = user_data});
  });
}

// NOLINTEND(readability-identifier-naming)
