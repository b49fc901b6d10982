//===- Inputs.cpp - The values of --input ---------------------------------===//
//
// Tells the three kinds of value apart, and makes the random ones.
//
//===----------------------------------------------------------------------===//

#include "Inputs.h"

#include "AccDialect/Runtime/HalfFloat.h"
#include "Npy.h"
#include "Scanner.h"

#include <bit>
#include <filesystem>

namespace acc::tool {
namespace {

constexpr std::string_view kRandomPrefix = "random:";
/// Random integers lie below this, so they fit every type.
constexpr uint64_t kRandomIntegers = 100;

/// Parses `1024x1024`, or nothing for rank 0.
std::vector<int64_t> parseShape(std::string_view text) {
  std::vector<int64_t> extents;
  for (size_t begin = 0; !text.empty() && begin <= text.size();) {
    size_t end = std::min(text.find('x', begin), text.size());
    auto extent = parseInteger<int64_t>(text.substr(begin, end - begin));
    if (!extent || *extent < 0)
      throw rt::invalidArgument("expected a shape such as 1024x1024, found ",
                                quote(text));
    extents.push_back(*extent);
    begin = end + 1;
  }
  return extents;
}

/// A multiple of 2^-digits in [0, 1), which a float of that precision holds.
double toFraction(uint64_t random, int digits) {
  return static_cast<double>(random >> (64 - digits)) /
         static_cast<double>(uint64_t{1} << digits);
}

uint64_t toElement(uint64_t random, acc_dtype dtype) {
  switch (dtype) {
  case ACC_BOOL:
    return random & 1;
  case ACC_F16:
    return rt::roundToF16(toFraction(random, 11));
  case ACC_BF16:
    return rt::roundToBF16(toFraction(random, 8));
  case ACC_F32:
    return std::bit_cast<uint32_t>(static_cast<float>(toFraction(random, 24)));
  case ACC_F64:
    return std::bit_cast<uint64_t>(toFraction(random, 53));
  default:
    return random % kRandomIntegers;
  }
}

HostArray makeRandom(std::string_view shape, const acc_type &type,
                     std::mt19937_64 &engine) {
  std::vector<int64_t> extents = parseShape(shape);
  if (!rt::admits(type, extents))
    throw rt::invalidArgument("expected ", rt::describe(type), ", found ",
                              rt::describe(rt::getName(type.dtype), extents));
  HostArray array(type.dtype, extents);
  withBitsOf(type.dtype, [&]<typename Bits>(Bits) {
    for (Bits &element : array.as<Bits>())
      element = static_cast<Bits>(toElement(engine(), rt::getPart(type.dtype)));
  });
  return array;
}

/// No file hides a number or a list.
bool namesFile(const std::string &value) {
  std::string extension = getExtension(value);
  std::error_code error;
  char *end = nullptr;
  std::strtod(value.c_str(), &end);
  bool isLiteral = *end == 0 || value.find_first_of("[(") != std::string::npos;
  return extension == ".npy" ||
         (!isLiteral && (!extension.empty() ||
                         std::filesystem::is_regular_file(value, error)));
}

HostArray load(const std::string &value, const acc_type &type,
               std::mt19937_64 &engine) {
  if (namesFile(value))
    return readNpy(value, type);
  if (value.starts_with(kRandomPrefix))
    return makeRandom(value.substr(kRandomPrefix.size()), type, engine);
  return parseLiteral(value, type);
}

std::string describeArguments(const acc_program &program) {
  std::string text;
  for (size_t i = 0; i < acc_program_argument_count(&program); ++i)
    text += (i ? ", " : "") + rt::describe(*acc_program_argument(&program, i));
  return text;
}

} // namespace

void checkInputCount(const acc_program &program, size_t count) {
  size_t expected = acc_program_argument_count(&program);
  if (count != expected)
    throw rt::invalidArgument("expected ", rt::pluralize(expected, "input"),
                              " (", describeArguments(program), "), found ",
                              count);
}

std::vector<HostArray> loadInputs(const acc_program &program, size_t first,
                                  std::span<const std::string> values,
                                  std::mt19937_64 &engine) {
  std::vector<HostArray> inputs;
  for (const std::string &value : values) {
    size_t i = first + inputs.size();
    try {
      inputs.push_back(load(value, *acc_program_argument(&program, i), engine));
    } catch (const rt::Error &error) {
      throw rt::Error(error.getStatus(), "argument ", i, ": ", error.what());
    }
  }
  return inputs;
}

} // namespace acc::tool
