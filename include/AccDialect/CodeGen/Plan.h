//===- Plan.h - Reading the plan of a kernel --------------------*- C++ -*-===//

#ifndef ACCDIALECT_CODEGEN_PLAN_H
#define ACCDIALECT_CODEGEN_PLAN_H

#include "AccDialect/Target/TargetInfo.h"

namespace mlir::accel {

/// How a variant shares out its kernel, in plain words.
std::string describeVariant(VariantOp op, const TargetInfo &target);

/// A variant's first GPU kernel has its label as its name. A further one has
/// this after the label, and then its number.
inline constexpr StringLiteral kLaterLaunch = "_step";
inline bool isKernelOf(StringRef name, StringRef label) {
  return name.consume_front(label) &&
         (name.empty() || name.starts_with(kLaterLaunch));
}

} // namespace mlir::accel

#endif // ACCDIALECT_CODEGEN_PLAN_H
