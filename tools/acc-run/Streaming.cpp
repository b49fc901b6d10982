//===- Streaming.cpp - One run for each line of a file --------------------===//
//
// Lines are read only as the pipeline has room for them, so the file may be an
// endless pipe. The values of --input go to every item, and are uploaded once.
//
//===----------------------------------------------------------------------===//

#include "Streaming.h"

#include "Inputs.h"
#include "Outputs.h"

#include <cctype>
#include <deque>
#include <filesystem>

namespace acc::tool {
namespace {

/// Ends the reading of a line that has no end.
constexpr size_t kMaxLineBytes = size_t{1} << 28;

/// Splits a line at the spaces that no brackets enclose. As in a shell, a name
/// may be in quotes, or have a backslash before a space.
std::vector<std::string> splitValues(std::string_view line) {
  std::vector<std::string> values(1);
  int64_t depth = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    char c = line[i];
    depth += (c == '[' || c == '(') - (c == ']' || c == ')');
    if ((c == '"' || c == '\'') && values.back().empty()) {
      size_t end = line.find(c, i + 1);
      if (end == std::string_view::npos)
        throw rt::invalidArgument("no quote closes ", quote(line.substr(i)));
      values.back() = line.substr(i + 1, end - i - 1);
      i = end;
    } else if (line.substr(i).starts_with("\\ ")) {
      values.back() += line[++i];
    } else if (depth > 0 || !std::isspace(static_cast<unsigned char>(c))) {
      values.back() += c;
    } else if (!values.back().empty()) {
      values.emplace_back();
    }
  }
  if (values.back().empty())
    values.pop_back();
  return values;
}

class Streamer {
public:
  Streamer(acc_context &context, const acc_program &program,
           const Options &options)
      : program(program), options(options), readFiles(options),
        engine(options.seed),
        name(options.stream == "-" ? "<stdin>" : options.stream),
        opened(options.stream == "-" ? nullptr
                                     : std::fopen(name.c_str(), "rb")),
        file(options.stream == "-" ? stdin : opened.get()) {
    if (!file)
      throw fileError("read", name);
    loadShared(context);
    acc_pipeline *created = nullptr;
    check(acc_pipeline_create(&context, &program, nullptr, &created));
    pipeline.reset(created);
  }

  void run() {
    std::optional<rt::Error> badInput;
    for (bool hasMore = true; hasMore;) {
      if (acc_pipeline_is_full(pipeline.get()))
        pop();
      try {
        hasMore = pushLine();
      } catch (const rt::Error &error) {
        badInput =
            rt::Error(error.getStatus(), name, ":", line, ": ", error.what());
        hasMore = false;
      }
    }
    while (!pendingLines.empty())
      pop();
    if (badInput)
      throw rt::Error(*badInput);
  }

private:
  void loadShared(acc_context &context) {
    if (options.inputs.size() > acc_program_argument_count(&program))
      checkInputCount(program, options.inputs.size());
    sharedOnHost = loadInputs(program, 0, options.inputs, engine);
    for (const HostArray &input : sharedOnHost) {
      bool isScalar = acc_program_argument(&program, shared.size())->is_scalar;
      shared.push_back(input.getView());
      if (isScalar)
        continue;
      acc_buffer *buffer = nullptr;
      check(acc_buffer_create(&context, nullptr, &shared.back(), &buffer));
      sharedOnDevice.emplace_back(buffer);
      shared.back() = *acc_buffer_array(buffer);
    }
  }

  std::string readLine() {
    std::string text;
    ++line;
    for (int c = std::getc(file); c != EOF && c != '\n'; c = std::getc(file)) {
      text += static_cast<char>(c);
      if (text.size() > kMaxLineBytes)
        throw rt::invalidArgument("the line is longer than 256 MiB");
    }
    if (std::ferror(file))
      throw fileError("read", name);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      throw rt::invalidArgument("the file is in UTF-16; save it as UTF-8");
    if (text.starts_with("\xEF\xBB\xBF"))
      text.erase(0, 3);
    if (text.ends_with('\r'))
      text.pop_back();
    return text;
  }

  /// `ls` and `find` do not quote the names that they send down a pipe.
  std::vector<std::string> readValues() {
    std::string text = readLine();
    std::error_code error;
    if (acc_program_argument_count(&program) == shared.size() + 1 &&
        std::filesystem::is_regular_file(text, error))
      return {text};
    return splitValues(text);
  }

  /// Returns whether there may be more lines.
  bool pushLine() {
    std::vector<std::string> values = readValues();
    if (!values.empty()) {
      checkInputCount(program, shared.size() + values.size());
      std::vector<HostArray> own =
          loadInputs(program, shared.size(), values, engine);
      for (const std::string &value : values)
        readFiles.add(value);
      std::vector<acc_array> views = shared;
      for (const HostArray &input : own)
        views.push_back(input.getView());
      check(acc_pipeline_push(pipeline.get(), views.data(), views.size()));
      pendingLines.push_back(line);
    }
    return !std::feof(file);
  }

  void pop() {
    std::vector<acc_buffer *> popped(acc_program_result_count(&program));
    acc_status status =
        acc_pipeline_pop(pipeline.get(), popped.data(), popped.size());
    if (status != ACC_OK)
      throw rt::Error(status, acc_last_error(), "\n", name, ":",
                      pendingLines.front(), ": note: on these inputs");
    std::vector<Buffer> results(popped.begin(), popped.end());
    pendingLines.pop_front();

    std::vector<std::string> paths = options.outputs;
    for (std::string &path : paths) {
      if (size_t at = path.find("{}"); at != std::string::npos)
        path.replace(at, 2, std::to_string(item));
      readFiles.checkOutput(path);
    }
    writeResults(results, paths);
    ++item;
  }

  const acc_program &program;
  const Options &options;
  ReadFiles readFiles;
  std::mt19937_64 engine;
  std::string name;
  File opened;
  std::FILE *file;
  int64_t line = 0, item = 0;
  std::deque<int64_t> pendingLines;

  std::vector<HostArray> sharedOnHost;
  std::vector<Buffer> sharedOnDevice;
  std::vector<acc_array> shared;
  /// Last, so that it has stopped before what it reads is freed.
  std::unique_ptr<acc_pipeline, Deleter<acc_pipeline_free>> pipeline;
};

} // namespace

void stream(acc_context &context, const acc_program &program,
            const Options &options) {
  Streamer(context, program, options).run();
}

} // namespace acc::tool
