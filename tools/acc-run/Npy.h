//===- Npy.h - NumPy's array files ------------------------------*- C++ -*-===//
//
// NumPy has no bf16, so a file holds such an array as f32: rounded to nearest
// when it is read, and exact when it is written. The bfloat16 of ml_dtypes,
// which NumPy saves as two bytes of no type, can be read too.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_NPY_H
#define ACCDIALECT_TOOLS_ACC_RUN_NPY_H

#include "Support.h"

namespace acc::tool {

/// Reads versions 1 to 3, in either order of axes and of bytes. The file must
/// hold an array of the type, and is measured before anything is allocated.
HostArray readNpy(const std::string &path, const acc_type &type);

/// Whether a file starts as a .npy file does.
bool isNpy(const std::string &path);

/// Writes version 1. Leaves any error in the file's state.
void writeNpy(std::FILE *file, const HostArray &array);

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_NPY_H
