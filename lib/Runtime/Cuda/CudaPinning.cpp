//===- CudaPinning.cpp - Page-locking host memory for a GPU ---------------===//
//
// Nearly all the time of `cuMemHostAlloc` goes on faulting pages in, which it
// does on one core, and with a lock that stalls other threads' copies. So we
// map a large block ourselves, on huge pages where there are any, fault it in
// on all cores, and leave the driver only to lock it.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HostDevice.h"
#include "CudaSupport.h"

#include <sys/mman.h>

namespace acc::rt {
namespace {

constexpr int64_t kPageBytes = int64_t{4} << 10;
constexpr int64_t kHugePageBytes = int64_t{2} << 20;
constexpr std::string_view kAllocating = "allocate page-locked memory";
constexpr std::string_view kFreeing = "free page-locked memory";

/// Takes the block's address and size, and a range of huge pages.
void touchPages(const Slot *slots, int64_t begin, int64_t end) {
  auto *data = std::bit_cast<char *>(slots[0]);
  int64_t last =
      std::min<int64_t>(end * kHugePageBytes, std::bit_cast<int64_t>(slots[1]));
  for (int64_t at = begin * kHugePageBytes; at < last; at += kPageBytes)
    data[at] = 0;
}

void *mapAndRegister(int64_t bytes) {
  void *host = HostAllocator::map(bytes);
  try {
    // A fork would have to copy locked pages, or part them from the GPU.
    madvise(host, bytes, MADV_DONTFORK);
    std::array slots{std::bit_cast<Slot>(host), static_cast<Slot>(bytes)};
    createCpuDevice()->runTask(touchPages, slots.data(),
                               ((bytes - 1) / kHugePageBytes) + 1, 1);
    check(cuda().memHostRegister(host, bytes,
                                 CU_MEMHOSTREGISTER_PORTABLE |
                                     CU_MEMHOSTREGISTER_DEVICEMAP),
          kAllocating);
    return host;
  } catch (...) {
    HostAllocator::unmap(host, bytes);
    throw;
  }
}

} // namespace

Pinner::Pinner(CUdevice device) {
  // Otherwise registered memory, if there is any, is not as good as allocated.
  check(cuda().deviceGetAttribute(
            &canRegister,
            CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
            device),
        "query the CUDA device");
}

bool Pinner::registers(int64_t bytes) const {
  return canRegister && bytes >= kHugePageBytes;
}

MappedMemory Pinner::allocate(int64_t bytes) const {
  void *host = nullptr;
  if (registers(bytes))
    host = mapAndRegister(bytes);
  else
    check(cuda().memHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
          kAllocating);
  CUdeviceptr address = 0;
  CUresult result = cuda().memHostGetDevicePointer(&address, host, 0);
  if (result != CUDA_SUCCESS)
    cleanUp([&] { deallocate(host, bytes); });
  check(result, "map page-locked memory");
  return {.host = host, .device = std::bit_cast<void *>(address)};
}

void Pinner::deallocate(void *host, int64_t bytes) const {
  if (!registers(bytes)) {
    check(cuda().memFreeHost(host), kFreeing);
    return;
  }
  // Addresses that the driver still knows must never be used again.
  check(cuda().memHostUnregister(host), kFreeing);
  HostAllocator::unmap(host, bytes);
}

} // namespace acc::rt
