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

/// Also takes the address of a script, as i64, and does to the vector what each
/// of its letters says:
///
///   a, b  adds 5, each with a kernel of its own
///   n     adds a number that goes by the position in the script
///   z     fills scratch, clears it, and adds it
///   r     reads the first element back, and adds a number that goes by it
///   t     drops the last element, unless it is the only one
///   x     reverses
///   c     copies
///   f     copies by the routine "copy"
///   !     fails
acc::Program makeInterpreter();
std::vector<int32_t> interpretOnHost(std::vector<int32_t> numbers,
                                     std::string_view script);

} // namespace test

#endif // ACCDIALECT_TEST_RUNTIME_PROGRAMS_H
