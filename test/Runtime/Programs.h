//===- Programs.h - Programs that need no compiler --------------*- C++ -*-===//
//
// Written as the compiler would emit them, they run on a GPU and on the fake
// driver. Each takes a vector of i32 that is not empty.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_RUNTIME_PROGRAMS_H
#define ACCDIALECT_TEST_RUNTIME_PROGRAMS_H

#include "acc.hpp"

namespace test {

/// What a program does besides launching kernels.
enum class Extra : uint8_t { Nothing, Checks, ReadsBack };

/// Adds a constant 5 twice, through a temporary. Also returns the length, as
/// i64.
acc::Program makeAddTen(Extra extra = Extra::Nothing);
/// Reverses in place across a grid barrier, and asks for a block per element.
acc::Program makeReverse();

} // namespace test

#endif // ACCDIALECT_TEST_RUNTIME_PROGRAMS_H
