//===- Scanner.h - A cursor in a short text ---------------------*- C++ -*-===//
//
// Serves literals and the headers of .npy files, which are both small pieces of
// Python. Every method skips white space first.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_SCANNER_H
#define ACCDIALECT_TOOLS_ACC_RUN_SCANNER_H

#include "Support.h"

#include <algorithm>
#include <charconv>

namespace acc::tool {

class Scanner {
public:
  explicit Scanner(std::string_view text) : rest(text) {}

  bool consume(char character) { return consume({&character, 1}); }

  bool consume(std::string_view text) {
    skipSpace();
    if (!rest.starts_with(text))
      return false;
    rest.remove_prefix(text.size());
    return true;
  }

  void expect(char character) {
    if (!consume(character))
      throw expected(quote({&character, 1}));
  }

  void expectEnd() {
    skipSpace();
    if (!rest.empty())
      throw expected("the end");
  }

  /// What comes before the next space or punctuation, which must be something.
  std::string_view takeWord(std::string_view what) {
    skipSpace();
    std::string_view word =
        rest.substr(0, rest.find_first_of(" \t\r\n,[](){}"));
    if (word.empty())
      throw expected(what);
    rest.remove_prefix(word.size());
    return word;
  }

  /// The contents of a string in either kind of quotes, with no escapes.
  std::string_view takeString(std::string_view what) {
    skipSpace();
    bool isQuoted = rest.starts_with('\'') || rest.starts_with('"');
    size_t end = isQuoted ? rest.find(rest.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos)
      throw expected(what);
    std::string_view contents = rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    return contents;
  }

  /// An error about what comes next.
  rt::Error expected(std::string_view what) const {
    return rt::invalidArgument("expected ", what, ", found ",
                               rest.empty() ? "the end" : quote(rest));
  }

private:
  void skipSpace() {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  }

  std::string_view rest;
};

/// Empty unless the whole text is a decimal integer that the type can hold.
template <typename Integer>
std::optional<Integer> parseInteger(std::string_view text) {
  Integer value = 0;
  const char *end = std::to_address(text.end());
  auto [stop, error] =
      std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end)
    return std::nullopt;
  return value;
}

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_SCANNER_H
