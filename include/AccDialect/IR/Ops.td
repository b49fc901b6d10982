//===- Ops.td - Every op of the dialect --------------------*- tablegen -*-===//

include "AccDialect/IR/BufferOps.td"
include "AccDialect/IR/ConsumerOps.td"
include "AccDialect/IR/HostOps.td"
include "AccDialect/IR/KernelOps.td"
include "AccDialect/IR/ProducerOps.td"
include "AccDialect/IR/ScalarOps.td"
