//===- Tables.h - What host functions refer to by index ---------*- C++ -*-===//
//
// A back end leaves these on the module as an attribute, so that its output
// stands alone. They become the tables of an `rt::Executable`.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_CODEGEN_TABLES_H
#define ACCDIALECT_CODEGEN_TABLES_H

#include "AccDialect/IR/Ops.h"
#include "AccDialect/Runtime/Executable.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::accel {

namespace rt = ::acc::rt;

class Tables {
public:
  // Each returns the entry's index, and adds it unless it is there.
  int32_t addSite(Location loc, Fault fault, StringRef message);
  int32_t addConstant(DenseElementsAttr value);
  int32_t addRoutine(CallRoutineOp call);
  int32_t addKernel(StringAttr name, int32_t threads, int32_t sharedBytes);
  int32_t countKernels() const { return static_cast<int32_t>(kernels.size()); }

  void attachTo(ModuleOp module) const;
  /// Fills in all of the executable's tables but the kernels' code.
  static void read(ModuleOp module, rt::Executable &executable);

private:
  using Table = llvm::MapVector<Attribute, int32_t>;
  static int32_t add(Table &table, ArrayRef<Attribute> fields);

  Table sites, constants, routines, kernels;
};

rt::Element getRuntimeElement(Type type);
rt::Signature getRuntimeSignature(FunctionType type);

/// `file:line:column`.
std::string describeLocation(Location loc);

/// The ops of the source that were fused into a kernel, each by name.
SmallVector<NameLoc> getOrigins(Operation *op);

} // namespace mlir::accel

#endif // ACCDIALECT_CODEGEN_TABLES_H
