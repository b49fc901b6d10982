//===- Cases.h - What the test programs in C++ share ------------*- C++ -*-===//
//
// Each is a table of cases, of which a process runs one. A failed check ends
// it.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_CAPI_CASES_H
#define ACCDIALECT_TEST_CAPI_CASES_H

#include "acc.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>

#define CHECK(...) test::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
/// The statement must throw this status, with this text in the message.
#define FAILS(statement, status, text)                                         \
  CHECK(test::fails([&] { statement; }, status, text))
#define INVALID(statement, text)                                               \
  FAILS(statement, ACC_ERROR_INVALID_ARGUMENT, text)

namespace test {

using Ints = std::vector<int32_t>;

inline void check(bool holds, const char *condition, const char *file,
                  int line) {
  if (holds)
    return;
  std::fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition,
               acc_last_error());
  std::_Exit(1);
}

bool fails(const auto &statement, acc_status status, const char *text) {
  try {
    statement();
    return false;
  } catch (const acc::Error &error) {
    return error.getStatus() == status && std::strstr(error.what(), text);
  }
}

inline Ints count(int32_t first, size_t size) {
  Ints numbers(size);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

struct Case {
  std::string_view name;
  void (*run)();
};

/// Returns the exit status.
inline int runCase(std::string_view name, std::initializer_list<Case> cases) {
  const Case *found = std::ranges::find(cases, name, &Case::name);
  CHECK(found != cases.end());
  try {
    found->run();
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

} // namespace test

#endif // ACCDIALECT_TEST_CAPI_CASES_H
