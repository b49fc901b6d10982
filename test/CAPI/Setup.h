//===- Setup.h - The context and programs of a test -------------*- C++ -*-===//
//
// Both come from the command line: PROGRAMS.mlir cpu|sim|cuda CASE.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_CAPI_SETUP_H
#define ACCDIALECT_TEST_CAPI_SETUP_H

#include "Cases.h"

#include <fstream>

namespace test {

inline std::string source;
inline acc_target target;

inline acc::Context createContext(acc_allocator allocator = {}) {
  return acc::Context({.target = target, .allocator = allocator});
}

inline acc::Program compile(const acc::Context &context, const char *entry,
                            bool isChecked = true) {
  return {context,
          source,
          "programs.mlir",
          {.entry = entry, .unchecked = !isChecked}};
}

inline Ints read(const std::vector<acc::Buffer> &results) {
  return results[0].read<int32_t>();
}

inline int runMain(int argc, char **argv, std::initializer_list<Case> cases) {
  CHECK(argc == 4);
  CHECK(!std::getline(std::ifstream(argv[1]), source, '\0').fail());
  std::string_view name = argv[2];
  target = name == "cuda"  ? ACC_TARGET_CUDA
           : name == "cpu" ? ACC_TARGET_CPU
                           : ACC_TARGET_SIM;
  return runCase(argv[3], cases);
}

} // namespace test

#endif // ACCDIALECT_TEST_CAPI_SETUP_H
