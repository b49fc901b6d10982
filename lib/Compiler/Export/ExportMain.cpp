//===- ExportMain.cpp - The whole of acc-export ---------------------------===//
//
// docs/ahead-of-time.md is its manual.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Build.h"
#include "Export.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/StringSaver.h"
#include "llvm/Support/WithColor.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;
using namespace mlir::accel;
namespace rt = acc::rt;

namespace {
struct Options {
  cl::OptionCategory category{"Options"};
  cl::cat ours{category};

  cl::opt<std::string> file{cl::Positional, cl::Required, cl::desc("FILE"),
                            ours};
  cl::opt<std::string> output{"o", cl::Required, cl::value_desc("path"),
                              cl::desc("The .o or .so file to write"), ours};
  cl::opt<std::string> header{
      "header", cl::value_desc("path"),
      cl::desc("The header to write (NAME.h beside the output)"), ours};
  cl::opt<std::string> entry{"entry", cl::init("main"),
                             cl::desc("The function to export (main)"), ours};
  cl::opt<std::string> name{
      "name",
      cl::desc(
          "What starts each name in C (the entry's, or for main the file's)"),
      ours};
  cl::list<rt::Target> targets{
      "target", cl::CommaSeparated, cl::desc("What to compile for (both)"),
      cl::values(clEnumValN(rt::Target::Cuda, "cuda", "NVIDIA GPUs"),
                 clEnumValN(rt::Target::Cpu, "cpu", "The CPU")),
      ours};
  cl::opt<std::string> chip{"chip", cl::init(acc::CompileOptions().chip),
                            cl::desc("The oldest GPU to run on (sm_90)"), ours};
  cl::opt<std::string> cpu{
      "cpu", cl::desc("The oldest CPU to run on, or native (x86-64-v2)"), ours};
  cl::opt<bool> contract{"contract", cl::desc("Allow fused multiply-add"),
                         ours};
  cl::opt<bool> fastMath{
      "fast-math", cl::desc("Allow that, and approximate functions"), ours};
  cl::opt<bool> unchecked{"unchecked", cl::desc("Drop the checks in kernels"),
                          ours};
  cl::list<std::string> bitcodeFiles{
      "link", cl::value_desc("FILE.bc"),
      cl::desc("LLVM bitcode that defines scalar functions"), ours};
};
} // namespace

static Expected<std::string> chooseName(const Options &options) {
  StringRef name = options.name;
  if (name.empty())
    name = options.entry == "main" ? sys::path::stem(options.file)
                                   : StringRef(options.entry);
  if (name.empty() || !isAlpha(name[0]) ||
      !all_of(name, [](char c) { return isAlnum(c) || c == '_'; }))
    return createStringError(
        "'" + name +
        "' cannot start names in C; give a --name of letters, digits and _");
  if (name.split('_').first == "acc")
    return createStringError(
        "names that start with acc_ are the library's; give another --name");
  return name.str();
}

static Cpu chooseCpu(const Options &options) {
  if (options.cpu == "native")
    return Cpu::getNative();
  if (!options.cpu.empty())
    return {.name = options.cpu};
  return {.name = Triple(sys::getProcessTriple()).isX86() ? "x86-64-v2"
                                                          : "generic"};
}

static Expected<std::vector<rt::Artifact>>
compileVariants(const Options &options, const Cpu &cpu) {
  auto source = MemoryBuffer::getFileOrSTDIN(options.file);
  if (!source)
    return createFileError(options.file, source.getError());

  std::vector<rt::Artifact> variants;
  for (rt::Target target : {rt::Target::Cuda, rt::Target::Cpu}) {
    if (!options.targets.empty() && !is_contained(options.targets, target))
      continue;
    acc::CompileOptions settings{.target = target,
                                 .entry = options.entry,
                                 .chip = options.chip,
                                 .checked = !options.unchecked,
                                 .contract =
                                     options.contract || options.fastMath,
                                 .fastMath = options.fastMath,
                                 .bitcodeFiles = {options.bitcodeFiles.begin(),
                                                  options.bitcodeFiles.end()}};
    std::string diagnostics;
    auto variant = build((*source)->getBuffer(), options.file, settings, cpu,
                         HostCode::Bitcode, diagnostics);
    if (variants.empty() || variants.back().warnings != diagnostics)
      errs() << diagnostics;
    if (!variant)
      return createStringError("cannot compile '" + options.file + "'");
    variants.push_back(std::move(*variant));
  }
  return variants;
}

/// Only what acc-export wrote may be replaced, and none of its inputs.
static Error checkReplaceable(StringRef path, StringRef mark, StringRef option,
                              const Options &options) {
  if (!sys::fs::is_regular_file(path))
    return Error::success();
  auto isSame = [&](StringRef other) {
    return sys::fs::equivalent(path, other);
  };
  auto refuse = [&](StringRef reason) {
    return createStringError("will not overwrite '" + path + "', which " +
                             reason + "; choose another name with " + option);
  };
  if (isSame(options.file) || any_of(options.bitcodeFiles, isSame))
    return refuse("is an input");
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createFileError(path, file.getError());
  if (StringRef old = (*file)->getBuffer(); !old.empty() && !old.contains(mark))
    return refuse("acc-export did not write");
  return Error::success();
}

/// Replaces the file only once all of it is written.
static Error writeFile(StringRef path, StringRef contents) {
  return writeToOutput(path, [&](raw_ostream &file) {
    file << contents;
    return Error::success();
  });
}

/// The words of `CC`, which may have a launcher and options, as for make.
static SmallVector<StringRef> findCompiler(StringSaver &saver) {
  const char *chosen = std::getenv("CC");
  if (chosen && sys::fs::can_execute(chosen))
    return {chosen};
  SmallVector<const char *> words;
  cl::TokenizeGNUCommandLine(chosen ? chosen : "", saver, words);
  if (words.empty())
    return {"cc"};
  return to_vector_of<StringRef>(words);
}

/// Has the system's C compiler turn an object into a shared library.
static Expected<std::string> linkShared(StringRef object, StringRef soname) {
  BumpPtrAllocator allocator;
  StringSaver saver(allocator);
  SmallVector<StringRef> command = findCompiler(saver);
  StringRef compiler = command.front();
  ErrorOr<std::string> program = sys::findProgramByName(compiler);
  if (!program)
    return createStringError(
        "a shared library needs a C compiler, but there is no '" + compiler +
        "'; set CC, or write a .o file");

  SmallString<128> input, output;
  if (std::error_code error = sys::fs::createTemporaryFile("acc", "o", input))
    return errorCodeToError(error);
  output = {input, ".so"};
  FileRemover removeInput(input), removeOutput(output);
  if (Error error = writeFile(input, object))
    return error;
  command.append({"-shared", input, "-o", output, "-lm", "-Xlinker", "-soname",
                  "-Xlinker", soname});
  if (sys::ExecuteAndWait(*program, command) != 0)
    return createStringError("'" + compiler + "' could not link the library");
  auto library = MemoryBuffer::getFile(output);
  if (!library)
    return createFileError(output, library.getError());
  return (*library)->getBuffer().str();
}

static Error run(const Options &options) {
  StringRef extension = sys::path::extension(options.output);
  if (extension != ".o" && extension != ".so")
    return createStringError("expected an output that ends in .o or .so");
  if (!is_contained({"", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc"},
                    sys::path::extension(options.header).lower()))
    return createStringError("expected a --header that ends in .h");
  Expected<std::string> name = chooseName(options);
  if (!name)
    return name.takeError();
  Cpu cpu = chooseCpu(options);
  auto variants = compileVariants(options, cpu);
  if (!variants)
    return variants.takeError();

  std::string origin =
      ("@" + options.entry + " of " + sys::path::filename(options.file)).str();
  std::string header =
      writeHeader(*name, origin, variants->front().executable.signature);
  std::optional<std::string> object =
      writeObject(*name, std::move(*variants), cpu);
  if (!object)
    return createStringError("cannot generate machine code");
  if (extension == ".so")
    if (Error error = linkShared(*object, sys::path::filename(options.output))
                          .moveInto(object))
      return error;

  SmallString<128> headerPath(options.header);
  if (headerPath.empty())
    sys::path::append(headerPath, sys::path::parent_path(options.output),
                      *name + ".h");
  if (Error error =
          checkReplaceable(headerPath, kHeaderMark, "--header", options))
    return error;
  if (Error error =
          checkReplaceable(options.output, kObjectMark, "-o", options))
    return error;
  if (Error error = writeFile(headerPath, header))
    return error;
  return writeFile(options.output, *object);
}

int acc::exportMain(int argc, char **argv) {
  Options options;
  cl::HideUnrelatedOptions(options.category);
  cl::ParseCommandLineOptions(
      argc, argv, "Compiles a function in the acc dialect for C to link\n");
  Error error = run(options);
  if (!error)
    return 0;
  WithColor::error(errs(), "acc-export") << toString(std::move(error)) << '\n';
  return 1;
}
