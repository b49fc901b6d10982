//===- Program.h - Executables on devices -----------------------*- C++ -*-===//
//
// A program may run on many contexts, and a context may run many programs. What
// a pair of them needs on the device belongs to the context, and goes with
// the context or some time after the program.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_PROGRAM_H
#define ACCDIALECT_RUNTIME_PROGRAM_H

#include "AccDialect/Runtime/Device.h"
#include "AccDialect/Runtime/Fork.h"

#include <set>

namespace acc::rt {

class Context;
class GraphCache;

/// A signature in the terms of acc.h.
struct Types {
  explicit Types(const Signature &signature);
  std::vector<acc_type> arguments, results;
};

acc_type toType(const ValueType &type);
acc_target toTarget(Target target);

/// What the compiler has to say about a program.
struct Report {
  std::string warnings, explanation;
  bool isCached = false;
};

class Program {
public:
  /// The layouts are those that the executable was compiled for.
  explicit Program(Executable executable, Report report = {},
                   Layouts layouts = {});
  ~Program();

  const Executable &getExecutable() const { return executable; }
  const Types &getTypes() const { return types; }
  const Report &getReport() const { return report; }
  /// Whether an argument only gives extents, and its elements come in another.
  bool isStrided(size_t argument) const {
    return argument < layouts.size() && layouts[argument] != kDenseLayout;
  }
  /// As `acc_program_may_run_long`.
  bool mayRunLong() const { return isLong; }

  /// Has the context retire this program when it is destroyed.
  void addUser(std::weak_ptr<Context> context) const;

private:
  Executable executable;
  Types types;
  Report report;
  Layouts layouts;
  bool isLong;
  mutable Mutex mutex;
  mutable std::vector<std::weak_ptr<Context>> users;
};

/// The kernels and constants of a program on one device, each loaded when it is
/// first used, and the graphs of its loops.
class LoadedProgram {
public:
  LoadedProgram(Device &device, const Executable &executable);
  /// Waits for any work that uses them. The executable may be gone by then.
  ~LoadedProgram();

  Kernel &getKernel(int32_t index);
  Task getTask(int32_t index);
  /// The elements on the device, ready for any stream.
  void *getConstant(int32_t index);
  GraphCache &getGraphs() const { return *graphs; }

  /// Notes that a caller's graph has its kernels, until that graph ends.
  void addCapture(GraphEnd end);
  bool isCaptured() const;

private:
  struct Upload {
    void *data = nullptr;
    int64_t bytes = 0;
    bool isComplete = false;
  };

  void load(int32_t index);
  void loadLikelyKernels();

  Device &device;
  const Executable &executable;
  mutable Mutex mutex;
  std::vector<std::unique_ptr<Kernel>> kernels;
  bool hasLoaded = false;
  std::vector<Upload> constants;
  std::set<GraphEnd> captures;
  std::unique_ptr<GraphCache> graphs; ///< Goes before the kernels.
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_PROGRAM_H
