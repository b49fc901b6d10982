//===- Strided.h - Calls whose inputs have strides --------------*- C++ -*-===//
//
// Such a call becomes an ordinary call of another version of the program, which
// takes the memory that an input spans as one more dense array. Uploads, other
// GPUs and overlapping outputs then need no second set of rules.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_STRIDED_H
#define ACCDIALECT_RUNTIME_STRIDED_H

#include "AccDialect/Runtime/Versions.h"

#include <forward_list>

namespace acc::rt {

class Layout;

/// The inputs of `acc_run_strided`.
struct StridedInputs {
  std::span<const acc_array> arrays;
  /// Null, or for each array null or its strides.
  const int64_t *const *strides = nullptr;
};

/// What a call does with inputs on the host.
enum class HostInputs : uint8_t { Borrowed, Copied };

/// What `run` does with them.
inline HostInputs getHostInputs(const Program &program) {
  bool isCpu = program.getExecutable().target == Target::Cpu;
  return isCpu ? HostInputs::Borrowed : HostInputs::Copied;
}

/// The version that a call runs. Looks at no input's data.
std::shared_ptr<const Program>
chooseVersion(Versions &versions, StridedInputs inputs, HostInputs host);

/// That version, and the dense arguments that it takes for the inputs.
class DenseCall {
public:
  DenseCall(Versions &versions, StridedInputs inputs, HostInputs host,
            Device &device);

  const std::shared_ptr<const Program> &getProgram() const { return program; }
  /// These may point into this object.
  std::span<const acc_array> getArguments() const { return arguments; }

private:
  void passInPlace(size_t index, const Layout &layout);

  std::shared_ptr<const Program> program;
  std::vector<acc_array> arguments;
  std::forward_list<int64_t> strides;
  std::vector<std::shared_ptr<void>> packed;
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_STRIDED_H
