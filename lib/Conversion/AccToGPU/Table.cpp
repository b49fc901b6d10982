//===- Table.cpp - Scatters into few elements, such as histograms ---------===//
//
// Atomics on a few addresses queue up in the L2 cache. So each block updates a
// table of its own in shared memory, which starts at the operator's identity,
// and adds it to the destination once it has run its share of the rows. Only as
// many blocks run as fit on the device at once, to keep those additions few.
//
//===----------------------------------------------------------------------===//

#include "Skeletons.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kThreadsPerProcessor = 2048;

static Value getIdentity(Emitter &e, UpdateOp update, unsigned field) {
  Operation *op = getFieldOperator(update.getCombiner(), field);
  Type type = op->getResult(0).getType();
  int64_t least = llvm::minIntN(getBitWidth(type));
  if (isa<arith::AddFOp>(op))
    return e.real(type, -0.0);
  if (isa<arith::AndIOp, arith::MinUIOp>(op))
    return e.constant(type, -1);
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    return e.constant(type, isa<arith::MaxSIOp>(op) ? least : ~least);
  return e.zero(type);
}

namespace {
/// A block's copy of the destinations of one update.
class Table {
public:
  Table(Gpu &g, UpdateOp update, Int length, IRMapping &scope)
      : g(&g), update(update), length(length) {
    for (auto [field, out] : llvm::enumerate(update.getOuts())) {
      identity.push_back(getIdentity(g, update, field));
      columns.push_back(
          g.allocateLocal(identity.back().getType(), g.variant.maxLength));
      scope.map(out, g.view(columns.back(), out.getType()));
    }
    forEachElement([&](Int offset) {
      for (auto [value, column] : llvm::zip(identity, columns))
        g.store(value, g.advance(column, value.getType(), offset));
    });
  }

  void flush(IRMapping scope) {
    forEachElement([&](Int offset) {
      Values totals;
      Int hasChanged = g->boolean(false);
      for (auto [start, column] : llvm::zip(identity, columns)) {
        Type type = start.getType();
        totals.push_back(g->load(type, g->advance(column, type, offset)));
        Int bits = g->toBits(totals.back());
        hasChanged = hasChanged | bits.ne(g->toBits(start));
      }
      auto copy = cast<UpdateOp>(g->clone(*update, scope));
      copy.getValuesMutable().assign(totals);
      copy.getOffsetMutable().assign(offset);
      copy.getConditionMutable().assign(hasChanged);
    });
  }

private:
  void forEachElement(function_ref<void(Int)> body) {
    g->loop(g->getThread().toIndex(), length, g->variant.threads, body);
  }

  Gpu *g;
  UpdateOp update;
  Int length;
  Values identity, columns;
};
} // namespace

static void scatterThroughTables(Gpu &g, Frame &frame) {
  const Variant &variant = g.variant;
  Int step = g(frame.extras[0]) * variant.getTileSize();
  IRMapping redirected = frame.scope;
  SmallVector<Table, 1> tables;
  for (auto update : frame.kernel.getOps<UpdateOp>())
    tables.emplace_back(g, update, g(frame.extras[1 + tables.size()]),
                        redirected);
  g.barrier();

  Lanes block{g.getThread(), g.i32(variant.threads), variant.runs,
              variant.width};
  g.loop(g.getBlockNumber() * variant.getTileSize(), frame.rows, step,
         [&](Int begin) {
           Batch(g, block, begin, frame.rows)
               .apply(frame.kernel.getBody(), redirected, g.boolean(true));
         });
  g.barrier();

  for (Table &table : tables)
    table.flush(frame.scope);
}

void accel::launchTablePerBlock(Host &h, Gpu &g,
                                const KernelInterface &interface) {
  Int resident =
      h.countProcessors() * (kThreadsPerProcessor / g.variant.threads);
  Int blocks =
      h(interface.getRows()).ceilDiv(g.variant.getTileSize()).min(resident);
  Values extras{blocks};
  for (auto update : interface.kernel->getRegion(0).getOps<UpdateOp>())
    extras.push_back(interface.getLength(h, update.getOuts()[0]));
  g.launch(h, interface, blocks, extras,
           [&](Frame &frame) { scatterThroughTables(g, frame); });
}
