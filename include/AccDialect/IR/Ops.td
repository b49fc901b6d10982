//===- Ops.td - Every op of the dialect --------------------*- tablegen -*-===//

include "AccDialect/IR/Kernel/BufferOps.td"
include "AccDialect/IR/Array/CheckOps.td"
include "AccDialect/IR/Array/ConsumerOps.td"
include "AccDialect/IR/Array/FunctionOps.td"
include "AccDialect/IR/Array/HostOps.td"
include "AccDialect/IR/Kernel/KernelOps.td"
include "AccDialect/IR/Kernel/PlanOps.td"
include "AccDialect/IR/Array/ProducerOps.td"
include "AccDialect/IR/Array/ScalarOps.td"
include "AccDialect/IR/Array/StructuredOps.td"
