//===- Tables.cpp - Scatters into few elements, on the CPU ----------------===//
//
// Threads that update the same cache lines mostly wait for each other. So each
// task updates tables on its own stack, which start at the operators'
// identities, and adds them to the destinations when it ends.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "../Common/Updates.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

/// How many elements of each destination the tables hold.
static int64_t getCapacity(KernelOp kernel, const Tuning &tuning) {
  int64_t entry = getTableEntryBytes(kernel);
  bool hasIdentities = llvm::all_of(kernel.getOps<UpdateOp>(), getIdentity);
  return entry > 0 && hasIdentities ? tuning.tableBytes / entry : 0;
}

static Int getLongest(Host &h, const KernelInterface &interface) {
  Int longest = h.index(0);
  for (Value length : interface.getUpdatedLengths(h))
    longest = longest.max(length);
  return longest;
}

Int accel::suitsTables(Host &h, const KernelInterface &interface) {
  int64_t capacity = getCapacity(interface.kernel, h.program.tuning);
  return capacity > 0 ? getLongest(h, interface) <= capacity : h.boolean(false);
}

void accel::runThroughTables(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  int64_t capacity = getCapacity(kernel, h.program.tuning);
  auto runTask = [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
    auto updates = llvm::to_vector(kernel.getOps<UpdateOp>());
    Frame own = frame;
    Values tables, identities;
    for (auto [op, length] : llvm::zip(updates, frame.extras)) {
      Value identity = arith::ConstantOp::create(e, getIdentity(op));
      Value table = e.allocateOnStack(identity.getType(), capacity);
      e.loop(e.index(0), length, 1, [&](Int offset) {
        e.store(identity, e.advance(table, identity.getType(), offset));
      });
      own.scope.map(op.getOuts()[0], e.view(table, op.getOuts()[0].getType()));
      tables.push_back(table);
      identities.push_back(identity);
    }

    runRowRange(e, own, begin, end);
    e.getBlock()->walk([](UpdateOp op) { op.setUnique(true); });

    for (size_t number : llvm::seq(updates.size()))
      e.loop(e.index(0), frame.extras[number], 1, [&](Int offset) {
        Type type = identities[number].getType();
        Value total = e.load(type, e.advance(tables[number], type, offset));
        flushEntry(e, updates[number], frame.scope, offset, total,
                   identities[number]);
      });
  };
  // A task's rows must be worth its tables.
  constexpr int64_t kRowsPerEntry = 16;
  Int fewest = getLongest(h, interface).max(1) * kRowsPerEntry;
  Int work = (h.index(h.program.tuning.cpuGrain) / fewest)
                 .clamp(1, estimateWork(kernel.getBody()) + 1);
  runInParallel(h, interface, interface.getRows(), work,
                interface.getUpdatedLengths(h), runTask);
}
