//===- Simulator.h - A GPU for tests ----------------------------*- C++ -*-===//
//
// Runs GPU kernels that were compiled for the host, and is as unkind to them as
// a GPU may be: blocks start in any order, threads interleave anywhere that
// they could observe each other, and fresh memory holds garbage.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_SIMULATOR_SIMULATOR_H
#define ACCDIALECT_RUNTIME_SIMULATOR_SIMULATOR_H

#include "AccDialect/Runtime/Device.h"

namespace acc::sim {

/// `ACC_SIM_SEED` decides the schedules and the garbage. The same seed and the
/// same sequence of calls on one device give the same run.
std::unique_ptr<rt::Device> createDevice();

} // namespace acc::sim

#endif // ACCDIALECT_RUNTIME_SIMULATOR_SIMULATOR_H
