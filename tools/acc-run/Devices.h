//===- Devices.h - Describing devices ---------------------------*- C++ -*-===//
//
// For --list-devices, and for the line that says which target was chosen.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_DEVICES_H
#define ACCDIALECT_TOOLS_ACC_RUN_DEVICES_H

#include "Support.h"

namespace acc::tool {

Context createContext(acc_target target, int32_t device);
/// One line about the context's device.
std::string describe(const acc_context &context);
/// Prints the driver, each GPU with its links to the others, and the CPU.
void listDevices();

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_DEVICES_H
