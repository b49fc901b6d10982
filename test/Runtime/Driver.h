//===- Driver.h - What the files of driver_test share -----------*- C++ -*-===//
//
// The driver under test, and the cases that are defined apart from the table.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_RUNTIME_DRIVER_H
#define ACCDIALECT_TEST_RUNTIME_DRIVER_H

#include "CAPI/Graph.h"
#include "FakeCuda.h"
#include "Programs.h"

namespace test {

/// Null with a real driver.
inline fake::Controls *controls;

inline acc::Context createGpu(int32_t device = 0) {
  return acc::Context({.target = ACC_TARGET_CUDA, .device = device});
}

inline Ints read(const std::vector<acc::Buffer> &results) {
  return results[0].read<int32_t>();
}

/// Runs a script, and checks its result against one worked out on the host.
void checkScript(const acc::Context &context, const acc::Program &interpreter,
                 const std::string &script, acc_stream stream = nullptr,
                 size_t size = 300);
std::string repeat(std::string_view steps, int times);

void testRandomLoops();
void testLoopsOnThreads();
void testLoopInCapture();
void testLoopFailure();
void testLoopCalls();
void testLoopsLeftAlone();
void testLoopGraphBound();
void testLoopMemory();

void testFreeingInCapture();
void testRetiredPrograms();
void testSharing();
void testPerThreadStream();

} // namespace test

#endif // ACCDIALECT_TEST_RUNTIME_DRIVER_H
