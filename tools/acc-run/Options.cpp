//===- Options.cpp - The command line of acc-run --------------------------===//
//
// One table gives getopt_long its options, and --help its text.
//
//===----------------------------------------------------------------------===//

#include "Options.h"

#include "Scanner.h"

#include <getopt.h>

#include <array>
#include <limits>
#include <variant>

namespace acc::tool {
namespace {

using Parser = void (*)(Options &options, std::string_view value);
/// An option sets a flag or a string, adds to a list, or has its own parser.
using Action = std::variant<bool Options::*, std::string Options::*,
                            std::vector<std::string> Options::*, Parser>;

struct Definition {
  const char *name;
  const char *value; ///< Null for a flag.
  Action action;
  const char *help;
};

void parseTarget(Options &options, std::string_view value) {
  // In the order of `acc_target`.
  constexpr std::array kNames{"auto", "cuda", "cpu", "sim"};
  const auto *found = std::ranges::find(kNames, value);
  if (found == kNames.end())
    throw rt::invalidArgument("expected auto, cuda, cpu or sim, found ",
                              quote(value));
  options.target = static_cast<acc_target>(found - kNames.begin());
}

void parseEmit(Options &options, std::string_view value) {
  if (value != "ptx")
    throw rt::invalidArgument("expected ptx, found ", quote(value));
  options.emitPtx = true;
}

template <typename Integer, Integer Options::*Field>
void parseCount(Options &options, std::string_view value) {
  std::optional<Integer> count = parseInteger<Integer>(value);
  if (!count || value.starts_with('-'))
    throw rt::invalidArgument("expected an integer from 0 to ",
                              std::numeric_limits<Integer>::max(), ", found ",
                              quote(value));
  options.*Field = *count;
}

// clang-format off
constexpr auto kDefinitions = std::to_array<Definition>({
  {"input", "VALUE", &Options::inputs,
   "the next argument: FILE.npy, [[1,2],[3,4]], random:4x4"},
  {"output", "FILE.npy", &Options::outputs,
   "where the next result goes; - prints it"},
  {"stream", "FILE", &Options::stream,
   "run once for each line, which has the other arguments"},
  {"entry", "NAME", &Options::entry, "the function to run (main)"},
  {"target", "TARGET", parseTarget, "auto, cuda, cpu or sim (auto)"},
  {"device", "N", parseCount<int32_t, &Options::device>,
   "which CUDA device (0)"},
  {"seed", "N", parseCount<uint64_t, &Options::seed>,
   "the seed of random inputs (0)"},
  {"explain", nullptr, &Options::explain,
   "describe the kernels and temporaries"},
  {"bench", nullptr, &Options::bench, "time calls, with and without copies"},
  {"emit", "ptx", parseEmit, "print the kernels instead of running"},
  {"chip", "CHIP", &Options::chip,
   "the GPU to compile for (the device's, or sm_90)"},
  {"contract", nullptr, &Options::contract, "allow fused multiply-add"},
  {"fast-math", nullptr, &Options::fastMath,
   "allow that, and approximate functions"},
  {"unchecked", nullptr, &Options::unchecked, "drop the checks in kernels"},
  {"no-fuse", nullptr, &Options::noFuse, "store every array"},
  {"link", "FILE.bc", &Options::bitcodeFiles,
   "LLVM bitcode that defines scalar functions"},
  {"tuning", "NAME=N,...", &Options::tuning, "override the planner's tunings"},
  {"list-devices", nullptr, &Options::listDevices, "list the devices"},
  {"version", nullptr, &Options::version, "print the version"},
  {"help", nullptr, &Options::help, "print this text"},
});
// clang-format on

struct Apply {
  void operator()(bool Options::*flag) const { options.*flag = true; }
  void operator()(std::string Options::*text) const { options.*text = value; }
  void operator()(std::vector<std::string> Options::*list) const {
    (options.*list).emplace_back(value);
  }
  void operator()(Parser parse) const { parse(options, value); }

  Options &options;
  std::string_view value;
};

void apply(const Definition &definition, const char *value, Options &options) {
  try {
    if (value && !*value)
      throw rt::invalidArgument("expected a value");
    std::visit(Apply{.options = options, .value = value ? value : ""},
               definition.action);
  } catch (const rt::Error &error) {
    throw rt::invalidArgument("--", definition.name, ": ", error.what());
  }
}

void checkStream(const Options &options) {
  if (options.bench || options.emitPtx)
    throw rt::invalidArgument("--stream takes no --bench or --emit");
  if (options.stream == "-" && options.file == "-")
    throw rt::invalidArgument(
        "the program and --stream cannot both be standard input");
  for (const std::string &path : options.outputs)
    if (path != "-" && path != "/dev/null" &&
        path.find("{}") == std::string::npos)
      throw rt::invalidArgument(
          "with --stream, --output needs a {} for the item's number, found ",
          quote(path));
}

void checkConflicts(const Options &options) {
  if (!options.stream.empty())
    checkStream(options);
  if (!options.emitPtx)
    return;
  if (options.target == ACC_TARGET_CPU || options.target == ACC_TARGET_SIM)
    throw rt::invalidArgument("--emit=ptx needs --target=cuda or auto");
  if (options.bench || !options.outputs.empty())
    throw rt::invalidArgument(
        "--emit=ptx runs nothing, so it takes no --bench or --output");
}

} // namespace

Options parseOptions(int argc, char **argv) {
  // An option's code is its index, above the characters that getopt returns.
  constexpr int kFirstCode = 256;
  std::array<option, kDefinitions.size() + 1> table{};
  for (int i = 0; i < std::ssize(kDefinitions); ++i)
    table[i] = {.name = kDefinitions[i].name,
                .has_arg =
                    kDefinitions[i].value ? required_argument : no_argument,
                .val = kFirstCode + i};

  Options options;
  std::vector<std::string> files;
  while (true) {
    const char *argument = argv[optind];
    // The "-" returns operands in order, as code 1; the ":" silences getopt.
    int code = getopt_long(argc, argv, "-:h", table.data(), nullptr);
    if (code == -1)
      break;
    if (code >= kFirstCode)
      apply(kDefinitions[code - kFirstCode], optarg, options);
    else if (code == 1)
      files.emplace_back(optarg);
    else if (code == 'h')
      options.help = true;
    else if (code == ':')
      throw rt::invalidArgument(argument, ": expected a value");
    else
      throw rt::invalidArgument("unknown option ", quote(argument),
                                "; see --help");
  }
  files.insert(files.end(), argv + optind, argv + argc);

  if (options.help || options.version || options.listDevices)
    return options;
  if (files.size() != 1)
    throw rt::invalidArgument("expected one program file, found ", files.size(),
                              "; see --help");
  options.file = files.front();
  checkConflicts(options);
  return options;
}

void printHelp() {
  std::puts("usage: acc-run FILE [OPTION]...\n\n"
            "Compiles and runs a function in the acc dialect, and prints each\n"
            "result as a line of JSON. A FILE of - is standard input.\n");
  for (const Definition &definition : kDefinitions) {
    std::string spelling = rt::concat("--", definition.name);
    if (definition.value)
      spelling += rt::concat("=", definition.value);
    std::printf("  %-20s %s\n", spelling.c_str(), definition.help);
  }
}

} // namespace acc::tool
