//===- Streaming.h - One run for each line of a file ------------*- C++ -*-===//
//
// What --stream does.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_STREAMING_H
#define ACCDIALECT_TOOLS_ACC_RUN_STREAMING_H

#include "Options.h"

namespace acc::tool {

/// Stops at the first item that fails, having written the results before it.
void stream(acc_context &context, const acc_program &program,
            const Options &options);

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_STREAMING_H
