//===- CudaInfo.cpp - What the driver says of its devices -----------------===//
//
// Versions, properties and links between devices. None of it needs a context.
//
//===----------------------------------------------------------------------===//

#include "CudaSupport.h"

namespace acc::rt {

int32_t getCudaApiVersion() { return CUDA_VERSION; }

int32_t getCudaDriverVersion() {
  int version = 0;
  check(cuda().driverGetVersion(&version), "query the CUDA driver");
  return version;
}

int32_t countCudaDevices() {
  int count = 0;
  cuda().checkProcess();
  check(cuda().deviceGetCount(&count), "count the CUDA devices");
  return count;
}

CUdevice getCudaDevice(int32_t ordinal) {
  int32_t count = countCudaDevices();
  if (ordinal < 0 || ordinal >= count)
    throw Error(ACC_ERROR_DEVICE, "no CUDA device ", ordinal,
                ": this machine has ", pluralize(count, "device"));
  CUdevice device = 0;
  check(cuda().deviceGet(&device, ordinal), "find the CUDA device");
  return device;
}

acc_device_info getCudaDeviceInfo(int32_t ordinal) {
  constexpr std::string_view kAction = "query the CUDA device";
  CUdevice device = getCudaDevice(ordinal);
  auto get = [&](CUdevice_attribute attribute) {
    int value = 0;
    check(cuda().deviceGetAttribute(&value, attribute, device), kAction);
    return value;
  };
  size_t memoryBytes = 0;
  check(cuda().deviceTotalMem(&memoryBytes, device), kAction);

  acc_device_info info{
      .size = sizeof(acc_device_info),
      .target = ACC_TARGET_CUDA,
      .ordinal = ordinal,
      .processors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .memory_bytes = static_cast<int64_t>(memoryBytes),
      .l2_cache_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .shared_memory_bytes =
          get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .threads_per_processor =
          get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .clock_khz = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
      .memory_clock_khz = get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
      .memory_bus_bits = get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
      .copy_engines = get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
      .cooperative_launch = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)};
  check(cuda().deviceGetName(info.name, sizeof(info.name) - 1, device),
        kAction);
  check(cuda().deviceGetPCIBusId(info.pci_bus_id, sizeof(info.pci_bus_id) - 1,
                                 device),
        kAction);
  int major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  int minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  concat("sm_", major, minor).copy(info.chip, sizeof(info.chip) - 1);
  return info;
}

void checkCudaChip(const acc_device_info &info) {
  std::string_view digits = std::string_view(info.chip).substr(3);
  if (std::stoi(std::string(digits)) < kOldestChip)
    throw Error(ACC_ERROR_DEVICE, info.name, " is too old: it is ", info.chip,
                ", and the oldest that is supported is sm_", kOldestChip);
}

acc_peer_info getCudaPeerInfo(int32_t ordinal, int32_t peer) {
  CUdevice from = getCudaDevice(ordinal);
  CUdevice to = getCudaDevice(peer);
  if (ordinal == peer)
    throw invalidArgument("expected two devices, found ", peer, " twice");
  auto get = [&](CUdevice_P2PAttribute attribute) {
    int value = 0;
    check(cuda().deviceGetP2PAttribute(&value, attribute, from, to),
          "query the link between two CUDA devices");
    return value;
  };
  return {.size = sizeof(acc_peer_info),
          .access = get(CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED),
          .native_atomics =
              get(CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED),
          .performance_rank = get(CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK)};
}

} // namespace acc::rt
