//===- Bench.h - Timing a program -------------------------------*- C++ -*-===//
//
// What --bench does.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_BENCH_H
#define ACCDIALECT_TOOLS_ACC_RUN_BENCH_H

#include "Support.h"

namespace acc::tool {

/// Prints to standard error the median time of a call, and the rate at which it
/// gets through the bytes of its inputs and results: first with the data on the
/// device, then with copies from and to the host.
void bench(acc_context &context, const acc_program &program,
           std::span<const acc_array> inputs);

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_BENCH_H
