//===- Inputs.h - The values of --input -------------------------*- C++ -*-===//
//
// A value is a .npy file, `random:` and a shape, or a literal. It takes its
// dtype from the argument that it is for.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_INPUTS_H
#define ACCDIALECT_TOOLS_ACC_RUN_INPUTS_H

#include "Support.h"

#include <random>

namespace acc::tool {

/// Throws unless the program has this many arguments.
void checkInputCount(const acc_program &program, size_t count);

/// An array for each value, for the arguments from `first` on, which exist. An
/// error names the argument.
std::vector<HostArray> loadInputs(const acc_program &program, size_t first,
                                  std::span<const std::string> values,
                                  std::mt19937_64 &engine);

/// Parses a number, or nested lists of numbers of the type's rank.
HostArray parseLiteral(std::string_view text, const acc_type &type);

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_INPUTS_H
