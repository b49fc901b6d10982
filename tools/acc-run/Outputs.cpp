//===- Outputs.cpp - Where results go -------------------------------------===//
//
// Each file is written beside its destination, and renamed over it at the very
// end. A device or a pipe, such as /dev/null, must not be replaced, and has no
// contents to preserve, so it is written directly.
//
//===----------------------------------------------------------------------===//

#include "Outputs.h"

#include "Npy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <list>
#include <random>

namespace acc::tool {
namespace {

class OutputFile {
public:
  explicit OutputFile(std::string path) : path(std::move(path)) {}
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile() {
    if (!temporary.empty())
      unlink(temporary.c_str());
  }

  void write(const HostArray &array) {
    File file = open();
    writeNpy(file.get(), array);
    if (std::ferror(file.get()) || std::fclose(file.release()) != 0)
      throw fileError("write", path);
  }

  bool collidesWith(const OutputFile &other) const {
    return this != &other && !temporary.empty() &&
           destination == other.destination;
  }

  void commit() {
    if (!temporary.empty() &&
        std::rename(temporary.c_str(), destination.c_str()) != 0)
      throw fileError("write", path);
    temporary.clear();
  }

private:
  File open() {
    struct stat status{};
    bool exists = stat(path.c_str(), &status) == 0;
    if (exists ? access(path.c_str(), W_OK) != 0 : errno != ENOENT)
      throw fileError("write", path);
    if (exists && !S_ISREG(status.st_mode))
      return create(path, "wb");

    // Replace what a symbolic link points to, not the link.
    destination =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    std::string name =
        destination.parent_path() /
        rt::concat(".acc-run-", std::random_device()(), ".partial");
    File file = create(name, "wbx");
    temporary = name;
    if (exists && fchmod(fileno(file.get()), status.st_mode & 0777) != 0)
      throw fileError("write", path);
    return file;
  }

  File create(const std::string &name, const char *mode) const {
    File file(std::fopen(name.c_str(), mode));
    if (!file)
      throw fileError("write", path);
    return file;
  }

  std::string path, temporary;
  std::filesystem::path destination;
};

} // namespace

ReadFiles::ReadFiles(const Options &options) {
  for (const std::string &path : {options.file, options.stream})
    add(path == "-" ? "/dev/stdin" : path);
  for (const auto &paths : {options.inputs, options.bitcodeFiles})
    for (const std::string &path : paths)
      add(path);
}

void ReadFiles::add(const std::string &path) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0)
    files.emplace(status.st_dev, status.st_ino);
}

void ReadFiles::checkOutput(const std::string &path) const {
  struct stat status{};
  bool exists = stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && !S_ISREG(status.st_mode)))
    return;
  if (exists && files.contains({status.st_dev, status.st_ino}))
    throw rt::invalidArgument("will not overwrite ", path,
                              ", which is an input");
  if (std::string extension = getExtension(path);
      !extension.empty() && extension != ".npy")
    throw rt::invalidArgument("cannot write ", path,
                              ": --output writes .npy, not ", extension,
                              "; without it, results are printed as JSON");
  if (exists && status.st_size > 0 && !isNpy(path) &&
      getExtension(std::filesystem::canonical(path)) != ".npy")
    throw rt::invalidArgument("will not overwrite ", path,
                              ", which is not a .npy file");
}

void flushStandardOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw fileError("write", "to standard output");
}

void writeResults(std::span<const Buffer> results,
                  std::span<const std::string> paths) {
  auto isPrinted = [&](size_t i) {
    return i >= paths.size() || paths[i] == "-";
  };

  std::list<OutputFile> files;
  for (size_t i = 0; i < results.size(); ++i) {
    if (isPrinted(i))
      continue;
    files.emplace_back(paths[i]).write(HostArray(*results[i]));
    for (const OutputFile &earlier : files)
      if (files.back().collidesWith(earlier))
        throw rt::invalidArgument("two results would go to ", paths[i]);
  }

  bool isTerminal = isatty(STDOUT_FILENO);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!isPrinted(i))
      continue;
    rt::print(stdout, HostArray(*results[i]).getView(), isTerminal);
    flushStandardOutput();
  }

  for (OutputFile &file : files)
    file.commit();
}

} // namespace acc::tool
