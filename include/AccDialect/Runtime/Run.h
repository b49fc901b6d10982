//===- Run.h - Running a program --------------------------------*- C++ -*-===//
//
// The runtime's way in, from a caller's arrays to a caller's results.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_RUN_H
#define ACCDIALECT_RUNTIME_RUN_H

#include "AccDialect/Runtime/Buffer.h"
#include "AccDialect/Runtime/Strided.h"

namespace acc::rt {

/// As `acc_run`. `outputs` has an entry for each result, which is null where
/// the result is wanted as a buffer; the other buffers returned are null.
std::vector<std::unique_ptr<Buffer>>
run(Context &context, const Program &program, Stream stream,
    std::span<const acc_array> inputs,
    std::span<const acc_array *const> outputs);
/// As `acc_run_strided`.
std::vector<std::unique_ptr<Buffer>>
run(Context &context, Versions &versions, Stream stream, StridedInputs inputs,
    std::span<const acc_array *const> outputs);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_RUN_H
