//===- Devices.cpp - Describing devices -----------------------------------===//
//
// Listing creates no CUDA context, so it takes no memory on any GPU.
//
//===----------------------------------------------------------------------===//

#include "Devices.h"

namespace acc::tool {
namespace {

std::string summarize(const acc_device_info &info) {
  std::string memory = rt::concat(info.memory_bytes >> 20, " MiB");
  if (info.target == ACC_TARGET_CPU)
    return rt::concat("cpu: ", rt::pluralize(info.processors, "thread"), ", ",
                      memory);
  return rt::concat("cuda:", info.ordinal, ": ", info.name, ", ", info.chip,
                    ", ", info.processors, " multiprocessors, ", memory);
}

std::string describeVersion(int32_t version) {
  return rt::concat(version / 1000, ".", version % 1000 / 10);
}

void printRow(std::string_view label, const auto &...parts) {
  std::printf("  %-24s %s\n", rt::concat(label, ":").c_str(),
              rt::concat(parts...).c_str());
}

const char *spell(bool answer) { return answer ? "yes" : "no"; }

void printGpu(int32_t ordinal, int32_t count) {
  acc_device_info info{.size = sizeof(info)};
  check(acc_device_get_info(ordinal, &info));
  std::puts(summarize(info).c_str());
  printRow("PCI bus", info.pci_bus_id);
  printRow("clock", info.clock_khz / 1000, " MHz");
  printRow("memory bus", info.memory_bus_bits, " bits at ",
           info.memory_clock_khz / 1000, " MHz");
  printRow("L2 cache", info.l2_cache_bytes >> 10, " KiB");
  printRow("shared memory", info.shared_memory_bytes >> 10, " KiB for a block");
  printRow("threads", info.threads_per_processor, " on a multiprocessor");
  printRow("copy engines", info.copy_engines);
  printRow("cooperative launch", spell(info.cooperative_launch));
  for (int32_t peer = 0; peer < count; ++peer) {
    if (peer == ordinal)
      continue;
    acc_peer_info link{.size = sizeof(link)};
    check(acc_device_get_peer_info(ordinal, peer, &link));
    printRow(rt::concat("peer cuda:", peer), "access ", spell(link.access),
             ", native atomics ", spell(link.native_atomics),
             ", performance rank ", link.performance_rank);
  }
}

} // namespace

Context createContext(acc_target target, int32_t device) {
  acc_context_options options{
      .size = sizeof(options), .target = target, .device = device};
  acc_context *context = nullptr;
  check(acc_context_create(&options, &context));
  return Context(context);
}

std::string describe(const acc_context &context) {
  acc_device_info info{.size = sizeof(info)};
  check(acc_context_get_info(&context, &info));
  return summarize(info);
}

void listDevices() {
  int32_t version = 0;
  int32_t count = 0;
  if (acc_cuda_driver_version(&version) != ACC_OK ||
      acc_device_count(&count) != ACC_OK)
    std::fprintf(stderr, "acc-run: %s\n", acc_last_error());
  std::printf("CUDA driver: %s; built with the CUDA API %s\n",
              version ? describeVersion(version).c_str() : "none",
              describeVersion(acc_cuda_api_version()).c_str());
  for (int32_t ordinal = 0; ordinal < count; ++ordinal)
    printGpu(ordinal, count);
  std::puts(describe(*createContext(ACC_TARGET_CPU, 0)).c_str());
}

} // namespace acc::tool
