//===- acc-run.cpp - Compile and run a program ----------------------------===//
//
// Results and PTX go to standard output, and everything else to standard error.
// Any failure is a message and the exit status 1.
//
//===----------------------------------------------------------------------===//

#include "Bench.h"
#include "Devices.h"
#include "Inputs.h"
#include "Options.h"
#include "Outputs.h"
#include "Streaming.h"

#include <array>
#include <csignal>

using namespace acc;
using namespace acc::tool;

namespace {

/// Ends the reading of an endless stream.
constexpr size_t kMaxSourceBytes = size_t{1} << 30;

std::string readSource(const std::string &path) {
  File opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
  std::FILE *file = path == "-" ? stdin : opened.get();
  if (!file)
    throw fileError("read", path);
  std::string source;
  std::array<char, 65536> chunk;
  while (!std::feof(file)) {
    source.append(chunk.data(),
                  std::fread(chunk.data(), 1, chunk.size(), file));
    if (std::ferror(file))
      throw fileError("read", path);
    if (source.size() > kMaxSourceBytes)
      throw rt::invalidArgument("cannot read ", path, ": larger than 1 GiB");
  }
  return source;
}

/// The context that the options ask for. Null if that is on a GPU, there is
/// none, and they ask for something that compiling alone can give.
Context findContext(const Options &options) {
  acc_target target = options.emitPtx ? ACC_TARGET_CUDA : options.target;
  int32_t count = 0;
  if (target == ACC_TARGET_CUDA && (options.emitPtx || options.explain) &&
      (acc_device_count(&count) != ACC_OK || count == 0))
    return nullptr;
  Context context = createContext(target, options.device);
  if (target == ACC_TARGET_AUTO)
    std::fprintf(stderr, "acc-run: target %s\n", describe(*context).c_str());
  return context;
}

Program compile(const std::string &source, const Options &options,
                const acc_context *context) {
  std::vector<const char *> bitcodeFiles;
  bitcodeFiles.reserve(options.bitcodeFiles.size());
  for (const std::string &path : options.bitcodeFiles)
    bitcodeFiles.push_back(path.c_str());
  acc_compile_options settings{
      .size = sizeof(settings),
      .entry = options.entry.c_str(),
      .chip = options.chip.empty() ? nullptr : options.chip.c_str(),
      .unchecked = options.unchecked,
      .contract = options.contract,
      .fast_math = options.fastMath,
      .no_fuse = options.noFuse,
      .bitcode_files = bitcodeFiles.data(),
      .bitcode_file_count = bitcodeFiles.size(),
      .tuning = options.tuning.c_str()};
  acc_program *program = nullptr;
  check(acc_compile(context, source.data(), source.size(),
                    options.file == "-" ? "<stdin>" : options.file.c_str(),
                    &settings, &program));
  std::fputs(acc_program_warnings(program), stderr);
  return Program(program);
}

void printPtx(const acc_program &program) {
  const char *ptx = acc_program_ptx(&program);
  if (!ptx)
    throw rt::Error(ACC_ERROR_INTERNAL, acc_last_error());
  std::fputs(ptx, stdout);
}

void execute(acc_context &context, const acc_program &program,
             const Options &options) {
  size_t resultCount = acc_program_result_count(&program);
  if (options.outputs.size() > resultCount)
    throw rt::invalidArgument("expected at most ",
                              rt::pluralize(resultCount, "output"), ", found ",
                              options.outputs.size());
  if (!options.stream.empty()) {
    stream(context, program, options);
    return;
  }
  checkInputCount(program, options.inputs.size());
  ReadFiles readFiles(options);
  for (const std::string &path : options.outputs)
    readFiles.checkOutput(path);
  std::mt19937_64 engine(options.seed);
  std::vector<HostArray> inputs =
      loadInputs(program, 0, options.inputs, engine);
  std::vector<acc_array> views;
  views.reserve(inputs.size());
  for (const HostArray &input : inputs)
    views.push_back(input.getView());

  if (options.bench)
    bench(context, program, views);
  writeResults(run(context, program, views), options.outputs);
}

void processFile(const Options &options) {
  std::string source = readSource(options.file);
  Context context = findContext(options);
  Program program = compile(source, options, context.get());
  if (options.explain)
    std::fputs(acc_program_explanation(program.get()), stderr);
  if (options.emitPtx) {
    printPtx(*program);
    return;
  }

  bool asksToRun = !options.inputs.empty() || !options.outputs.empty() ||
                   options.bench || !options.stream.empty();
  bool canRun = context && acc_program_argument_count(program.get()) == 0;
  if (options.explain && !asksToRun && !canRun)
    return;
  if (!context) // This fails, with the reason why there is no GPU.
    context = createContext(options.target, options.device);
  execute(*context, *program, options);
}

void report(const rt::Error &error) {
  // A message about the program already starts with a location.
  std::string_view message = error.what();
  bool isComplete = error.getStatus() != ACC_ERROR_INVALID_ARGUMENT &&
                    (message.starts_with("error: ") ||
                     message.find(": error: ") != std::string_view::npos);
  std::fprintf(stderr, "%s%s\n",
               isComplete ? "" : "acc-run: error: ", error.what());
}

} // namespace

int main(int argc, char **argv) {
  // A closed pipe or a limit on file size then fails the write instead.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    Options options = parseOptions(argc, argv);
    if (options.help)
      printHelp();
    else if (options.version)
      std::printf("acc-run %s\n", acc_version());
    else if (options.listDevices)
      listDevices();
    else
      processFile(options);
    flushStandardOutput();
    return 0;
  } catch (...) {
    report(rt::getCurrentError());
    return 1;
  }
}
