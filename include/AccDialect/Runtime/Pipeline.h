//===- Pipeline.h - A sequence of inputs through one program ----*- C++ -*-===//
//
// What the C API hands out as `acc_pipeline`.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_PIPELINE_H
#define ACCDIALECT_RUNTIME_PIPELINE_H

#include "AccDialect/Runtime/Buffer.h"
#include "AccDialect/Runtime/Strided.h"

namespace acc::rt {

/// The methods are those of `acc_pipeline`, and need no `DeviceScope`.
class Pipeline {
public:
  static std::unique_ptr<Pipeline> create(Context &context, Versions &versions,
                                          const acc_pipeline_options &options);
  virtual ~Pipeline() = default;

  virtual size_t countPending() const = 0;
  virtual bool isFull() const = 0;
  virtual void push(StridedInputs inputs) = 0;
  virtual std::vector<std::unique_ptr<Buffer>> pop() = 0;
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_PIPELINE_H
