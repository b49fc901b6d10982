//===- Nesting.cpp - Text that is too deep to parse -----------------------===//
//
// MLIR parses, walks and prints by recursion, so deep input would overflow the
// stack. Text gets deep in three ways: by brackets, by the operators of an
// affine expression, and by aliases that are defined in terms of each other.
// One pass over the tokens measures all three.
//
//===----------------------------------------------------------------------===//

#include "Nesting.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using mlir::accel::Excess;

constexpr size_t kMaxBrackets = 256;
/// Counts brackets, operators, and what the aliases stand for.
constexpr size_t kMaxDepth = 2048;
/// An alias that names the one before it twice doubles in size.
constexpr size_t kMaxAliasSize = 1'000'000;

/// A string, a name with its sigil, or punctuation. Empty at the end.
static StringRef takeToken(StringRef &text) {
  while ((text = text.ltrim()).starts_with("//"))
    text = text.drop_until([](char c) { return c == '\n' || c == '\r'; });

  StringRef rest = text;
  if (rest.consume_front("\"")) {
    while (!rest.empty() && !rest.consume_front("\""))
      rest = rest.substr(rest.front() == '\\' ? 2 : 1);
  } else if (rest.consume_front("#") || rest.consume_front("!")) {
    rest = rest.drop_while(
        [](char c) { return isAlnum(c) || StringRef("_$.-").contains(c); });
  } else if (!rest.empty() && (isAlpha(rest[0]) || rest[0] == '_')) {
    rest = rest.drop_while(
        [](char c) { return isAlnum(c) || StringRef("_$.").contains(c); });
  } else if (!rest.consume_front("->") && !rest.consume_front("<=")) {
    rest = rest.substr(1);
  }
  return std::exchange(text, rest).drop_back(rest.size());
}

namespace {
class Gauge {
public:
  /// `rest` is the text after the token.
  void read(StringRef token, StringRef rest);
  /// The limit that the last token passed, or nothing.
  std::string findProblem() const;

private:
  struct Bracket {
    char opener;
    /// Of its contents, before any operator.
    size_t depth;
  };
  struct Alias {
    size_t depth = 0, size = 1;
  };

  bool isInside(StringRef openers) const {
    return !brackets.empty() && openers.contains(brackets.back().opener);
  }

  SmallVector<Bracket> brackets;
  size_t depth = 0;
  /// The depth that the last token reaches, if it is expanded.
  size_t reach = 0;
  StringMap<Alias> aliases;
  Alias *defining = nullptr;
};
} // namespace

void Gauge::read(StringRef token, StringRef rest) {
  const Alias *used = nullptr;
  if (is_contained({"(", "[", "{", "<"}, token)) {
    brackets.push_back({.opener = token[0], .depth = ++depth});
  } else if (is_contained({")", "]", "}", ">"}, token)) {
    // Only in the `>=` of an affine set is `>` no bracket.
    if (isInside(token == ">" ? "<" : "([{"))
      depth = brackets.pop_back_val().depth - 1;
  } else if (token == "," && !brackets.empty()) {
    depth = brackets.back().depth;
  } else if (is_contained({"-", "+", "*", "mod", "floordiv", "ceildiv"},
                          token)) {
    depth += isInside("([");
  } else if (token == "%") { // No alias has a value in it.
    defining = nullptr;
  } else if (token[0] == '#' || token[0] == '!') {
    if (brackets.empty() && takeToken(rest) == "=")
      defining = &aliases[token];
    else if (auto found = aliases.find(token); found != aliases.end())
      used = &found->second;
  }

  reach = depth + (used ? used->depth : 0);
  if (defining && defining != used) {
    defining->depth = std::max(defining->depth, reach);
    defining->size += used ? used->size : 0;
  }
}

std::string Gauge::findProblem() const {
  if (brackets.size() > kMaxBrackets)
    return formatv("brackets nest deeper than the limit of {0}", kMaxBrackets);
  if (reach > kMaxDepth)
    return formatv("operators and aliases nest deeper than the limit of {0}",
                   kMaxDepth);
  if (defining && defining->size > kMaxAliasSize)
    return formatv("an alias expands to more than the limit of {0} others",
                   kMaxAliasSize);
  return {};
}

std::optional<Excess> mlir::accel::findExcessiveNesting(StringRef text) {
  Gauge gauge;
  for (StringRef token; !(token = takeToken(text)).empty();) {
    gauge.read(token, text);
    if (std::string problem = gauge.findProblem(); !problem.empty())
      return Excess{.place = token.begin(), .message = problem};
  }
  return std::nullopt;
}
