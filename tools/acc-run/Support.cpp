//===- Support.cpp - What the parts of acc-run share ----------------------===//
//
// Wording of errors, and host arrays that are refused before they can exhaust
// the machine.
//
//===----------------------------------------------------------------------===//

#include "Support.h"

#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace acc::tool {

void check(acc_status status) {
  if (status != ACC_OK)
    throw rt::Error(status, acc_last_error());
}

rt::Error fileError(std::string_view action, std::string_view path) {
  return rt::invalidArgument("cannot ", action, " ", path, ": ",
                             std::strerror(errno));
}

std::string quote(std::string_view text) {
  constexpr size_t kMaxLength = 40;
  std::string quoted = "'";
  for (char character : text.substr(0, kMaxLength))
    quoted += character >= ' ' && character <= '~' ? character : '?';
  return quoted + (text.size() > kMaxLength ? "...'" : "'");
}

std::string getExtension(const std::string &path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char &c : extension)
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  bool isWord =
      extension.size() > 1 && extension[1] >= 'a' && extension[1] <= 'z';
  return isWord ? extension : "";
}

HostArray::HostArray(acc_dtype dtype, std::span<const int64_t> extents)
    : view(rt::makeArray(dtype, extents)) {
  if (!rt::countElements(extents))
    throw rt::invalidArgument("expected at most 2^48 elements, found ",
                              rt::describe(view));
  constexpr int64_t kAlignment = 64;
  int64_t bytes = countBytes();
  if (bytes / sysconf(_SC_PAGESIZE) < sysconf(_SC_PHYS_PAGES))
    memory.reset(std::aligned_alloc(kAlignment,
                                    ((bytes / kAlignment) + 1) * kAlignment));
  if (!memory)
    throw rt::Error(ACC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate ",
                    bytes, " bytes on the host");
  view.data = memory.get();
}

HostArray::HostArray(const acc_buffer &buffer)
    : HostArray(acc_buffer_array(&buffer)->dtype,
                rt::getExtents(*acc_buffer_array(&buffer))) {
  check(acc_buffer_read(&buffer, view.data, countBytes()));
}

std::vector<Buffer> run(acc_context &context, const acc_program &program,
                        std::span<const acc_array> inputs) {
  std::vector<acc_buffer *> results(acc_program_result_count(&program));
  check(acc_run(&context, &program, nullptr, inputs.data(), inputs.size(),
                nullptr, results.data(), results.size()));
  return {results.begin(), results.end()};
}

} // namespace acc::tool
