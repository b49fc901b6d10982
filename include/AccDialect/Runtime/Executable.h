//===- Executable.h - A compiled program ------------------------*- C++ -*-===//
//
// What the compiler hands to the runtime: a host function, and the tables that
// the function refers to by index.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_EXECUTABLE_H
#define ACCDIALECT_RUNTIME_EXECUTABLE_H

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace acc::rt {

class Call;

/// One argument or result: a pointer, or a scalar's bits in the low bytes.
using Slot = uint64_t;

inline constexpr int kMaxRank = 8;
/// Bounds each extent, and the product of an array's non-zero extents.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;
inline constexpr int64_t kDynamicExtent = -1;

enum class Target : uint8_t { Cpu, Cuda, Simulator };

/// `Bool` takes a byte that holds 0 or 1; `index` is stored as `I64`. Only
/// signatures are complex: compiled code sees a last axis for the two parts.
enum class Element : uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  C64 = 13,
  C128
};

enum class ErrorKind : uint8_t { Index, Size, Division, Overflow };

struct ValueType {
  Element element = Element::F32;
  bool isUnsigned = false;
  bool isScalar = false;
  std::vector<int64_t> extents;
};

struct Signature {
  std::vector<ValueType> arguments, results;
};

/// How each of the first arguments lies in memory, as the pass
/// `acc-read-strided` spells it. The others are dense.
using Layouts = std::vector<std::string>;
inline constexpr const char *kDenseLayout = "dense";

/// A place in the source that can fail or print. `{0}` and `{1}` in the message
/// of a check stand for the offending values, as signed integers.
struct Site {
  ErrorKind kind = ErrorKind::Size;
  std::string location; ///< `file:line:column`
  std::string message;
};

/// One variant of a kernel, in a module of its own so that it is loaded only if
/// it is launched.
struct KernelImage {
  std::string name;
  int32_t threads = 0;
  int32_t sharedBytes = 0; ///< Dynamic shared memory.
  /// PTX, or for the CPU and the simulator an object file.
  std::string code;
  /// Keeps that object's function loaded: a `Task`, or what a simulated thread
  /// runs, given the launch's parameters.
  std::shared_ptr<void> function;
  /// All blocks run at once, so they may meet in a grid barrier. There are then
  /// no more of them than fit on the GPU, however many a launch asks for.
  bool cooperative = false;
};

struct Constant {
  ValueType type;
  std::vector<char> bytes;
};

/// A native routine that `acc.foreign` uses if it is registered.
struct Routine {
  std::string name;
  std::string location;
  Signature signature;
};

struct Executable {
  Target target = Target::Cpu;
  Signature signature;
  /// Takes over one reference to each array argument and gives one for each
  /// array result, which may be an argument, a constant or another result. If
  /// the call has failed it returns early, releasing and writing nothing.
  void (*entry)(Call *call, const Slot *arguments, Slot *results) = nullptr;

  std::vector<Site> sites;
  /// The CPU's are only those that are not part of the host code.
  std::vector<KernelImage> kernels;
  std::vector<Constant> constants;
  std::vector<Routine> routines;

  /// Keeps the machine code alive.
  std::shared_ptr<void> code;
  /// If set, `kernels` has only names, and this gives a whole image, compiling
  /// it the first time. It is thread-safe, and may throw.
  std::function<const KernelImage &(size_t index)> compileKernel;
  /// Those kernels that a call is expected to launch.
  std::vector<int32_t> likelyKernels;

  const KernelImage &getKernel(size_t index) const {
    return compileKernel ? compileKernel(index) : kernels[index];
  }
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_EXECUTABLE_H
