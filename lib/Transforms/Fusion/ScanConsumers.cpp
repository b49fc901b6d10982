//===- ScanConsumers.cpp - Kernels that read what a scan writes -----------===//
//
// A scan cannot be computed where it is read, so its consumer comes to it, and
// runs in its writer. What the consumer does to each element decides the rest:
//
//   a map or a permute     nothing more;
//   a fold along the scan  the scan stage reduces what its writer yields;
//   a fold across rows     the rows take turns, and add into the result.
//
// The writer of a segmented fold or a sort takes maps and permutes in the same
// way.
//
//===----------------------------------------------------------------------===//

#include "ScanConsumers.h"

#include "Fallbacks.h"
#include "Fuser.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Strides.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// A scan, and the first kernel that uses it, which reads it at one offset.
struct Link {
  KernelOp producer, consumer;
  /// Null if the producer is a segmented fold or a sort.
  ScanStageOp scan;
  Region *writer = nullptr;
  SmallVector<ReadOp> reads;
  /// The write of what each read gets.
  SmallVector<WriteOp> writes;

  static std::optional<Link> find(KernelOp kernel);

  Block *getReadingBlock() { return reads[0]->getBlock(); }
  /// Maps each index that the consumer reads at to the one that the scan writes
  /// at. Fails unless those are all the consumer's axes.
  LogicalResult pairIndices(IRMapping &scope, size_t axes);
  /// Copies the reading block's ops, with the written values for the reads.
  Values forward(Emitter &e, IRMapping scope);
};
} // namespace

std::optional<Link> Link::find(KernelOp kernel) {
  Link link{kernel, dyn_cast_if_present<KernelOp>(findFirstUser(kernel))};
  SmallVector<Operation *> stages = getStages(kernel);
  link.scan = stages.size() == 1 ? dyn_cast<ScanStageOp>(stages[0]) : nullptr;
  if (link.scan && !link.scan.isReducing())
    link.writer = &link.scan.getWriter();
  for (auto whole : kernel.getOps<RowOpInterface>())
    link.writer = &whole.getWriter();
  if (!link.consumer || !link.writer)
    return std::nullopt;

  for (auto [result, out] : llvm::zip(kernel.getResults(), kernel.getOuts())) {
    WriteOp write = getOnlyWrite(out);
    for (Operation *user : result.getUsers()) {
      if (!link.consumer->isAncestor(user))
        continue;
      auto read = dyn_cast<ReadOp>(user);
      if (!read || !write || write->getParentRegion() != link.writer)
        return std::nullopt;
      link.reads.push_back(read);
      link.writes.push_back(write);
      if (read->getBlock() != link.getReadingBlock() ||
          !areEquivalent(read.getOffset(), link.reads[0].getOffset()) ||
          !areEquivalent(write.getOffset(), link.writes[0].getOffset()))
        return std::nullopt;
      std::optional<ValueRange> extents = findExtents(result);
      if (!extents ||
          !enumerates(write.getOffset(), write->getBlock(), *extents) ||
          !enumerates(read.getOffset(), read->getBlock(), *extents))
        return std::nullopt;
    }
  }
  return link;
}

LogicalResult Link::pairIndices(IRMapping &scope, size_t axes) {
  Values read = getIndices(reads[0].getOffset());
  Values written = getIndices(writes[0].getOffset());
  if (read.size() != axes || written.size() != axes)
    return failure();
  ValueRange extents = findExtents(reads[0].getArray()).value_or(ValueRange());
  Strides strides(scan.getWriter().front());
  for (auto [from, to, extent] : llvm::zip(read, written, extents)) {
    if ((!getAxisExtent(to) && strides.get(to) != -1) || !getAxisExtent(from) ||
        !haveSameExtents(getAxisExtent(from), extent))
      return failure();
    scope.map(from, to);
  }
  return success(extents.size() == axes);
}

Values Link::forward(Emitter &e, IRMapping scope) {
  for (auto [read, write] : llvm::zip(reads, writes))
    scope.map(read.getResult(), write.getValue());
  Block *block = getReadingBlock();
  for (Operation &op : block->without_terminator())
    if (!llvm::is_contained(reads, &op))
      e.clone(op, scope);
  return llvm::map_to_vector(
      block->getTerminator()->getOperands(),
      [&](Value value) { return scope.lookupOrDefault(value); });
}

static bool absorbElementwise(Link &link, Origins &origins) {
  KernelOp consumer = link.consumer;
  if (!canMoveIntoStage(consumer) ||
      link.getReadingBlock()->getParentOp() != consumer ||
      !isOwnOffset(link.reads[0].getOffset(), consumer))
    return false;
  origins.merge(link.producer, consumer);
  mergeKernels(link.producer, consumer, [&](IRMapping &scope) {
    ArrayEmitter e(link.writer->front().getTerminator());
    Value offset = link.writes[0].getOffset();
    scope.map(consumer.getIndices(),
              e.delinearize(offset, consumer.getExtents()));
    link.forward(e, scope);
  });
  return true;
}

/// Copies the ops of [begin, end).
static void copyOps(Emitter &e, Block::iterator begin, Block::iterator end,
                    IRMapping &scope) {
  for (Operation &op : llvm::make_range(begin, end))
    e.clone(op, scope);
}

static FoldStageOp getReadingFold(Link &link) {
  auto fold = getOnlyStage<FoldStageOp>(link.consumer);
  bool isUsable = fold && link.scan && !link.scan.needsTotal() &&
                  link.getReadingBlock() == &fold.getReader().front() &&
                  !holds<UpdateOp>(link.consumer);
  return isUsable ? fold : nullptr;
}

static bool absorbFold(Link &link, Origins &origins) {
  FoldStageOp fold = getReadingFold(link);
  KernelOp consumer = link.consumer;
  IRMapping indices;
  if (!fold ||
      failed(link.pairIndices(indices, consumer.getExtents().size() + 1)))
    return false;
  Value position = indices.lookup(fold.getReader().getArgument(0));
  if (position.getParentRegion() != &link.scan.getWriter())
    return false;
  bool isReversed = position != link.scan.getWriter().getArgument(0);

  origins.merge(link.producer, consumer);
  mergeKernels(link.producer, consumer, [&](IRMapping &scope) {
    for (auto [from, to] : indices.getValueMap())
      scope.map(from, to);
    ScanStageOp old = link.scan;
    Block &body = consumer.getBody().front();
    Emitter e(old);
    copyOps(e, body.begin(), fold->getIterator(), scope);

    Operation *yield = old.getWriter().front().getTerminator();
    Emitter writer(yield);
    yield->setOperands(link.forward(writer, scope));
    auto scan = ScanStageOp::create(e, fold.getResultTypes(), old.getLength(),
                                    old.getInit());
    scan.getReader().takeBody(old.getReader());
    scan.getCombiner().takeBody(old.getCombiner());
    scan.getWriter().takeBody(old.getWriter());
    size_t count = fold.getNumResults();
    e.define(scan.getReducer(), fold.getCombiner().getArgumentTypes(),
             [&](ValueRange both) {
               Values swapped =
                   join(both.drop_front(count), both.take_front(count));
               return e.apply(fold.getCombiner(),
                              isReversed ? ValueRange(swapped) : both, scope);
             });

    Values total = scan.getResults();
    if (!fold.getInit().empty()) {
      Values init = llvm::map_to_vector(fold.getInit(), [&](Value value) {
        return scope.lookupOrDefault(value);
      });
      total = e.choose(
          e(scan.getLength()) > 0,
          [&] { return e.apply(fold.getCombiner(), join(init, total), scope); },
          init);
    }
    scope.map(fold.getResults(), total);
    copyOps(e, std::next(fold->getIterator()), std::prev(body.end()), scope);
    old.erase();
  });
  return true;
}

void accel::absorbConsumers(KernelOp kernel, Origins &origins) {
  while (std::optional<Link> link = Link::find(kernel)) {
    if (kernel.getNumResults() + link->consumer.getNumResults() >
            kMaxMergedResults ||
        !(absorbElementwise(*link, origins) || absorbFold(*link, origins)))
      return;
    kernel = link->producer;
  }
}

//===----------------------------------------------------------------------===//
// Folds across rows
//===----------------------------------------------------------------------===//

/// Whether a kernel does nothing but write its fold's results at its index.
static bool isBareFold(KernelOp kernel, FoldStageOp fold) {
  auto isStored = [&](auto pair) {
    auto [result, out] = pair;
    WriteOp write = getOnlyWrite(result);
    return write && write.getOut() == out && write->getParentOp() == kernel &&
           isOwnOffset(write.getOffset(), kernel);
  };
  return fold.getNumResults() == kernel.getNumResults() &&
         llvm::all_of(llvm::zip(fold.getResults(), kernel.getOuts()), isStored);
}

/// Emits one turn: the scan of one row, which adds into the consumer's results.
static void scanAndAccumulate(ArrayEmitter &e, Link link, FoldStageOp fold,
                              const IRMapping &indices, IRMapping scope,
                              Int turn, ValueRange outs) {
  Block &body = link.producer.getBody().front();
  copyOps(e, body.begin(), std::prev(body.end()), scope);
  for (WriteOp &write : link.writes)
    write = cast<WriteOp>(scope.lookup(write.getOperation()));
  auto scan = cast<ScanStageOp>(scope.lookup(link.scan.getOperation()));

  OpBuilder::InsertionGuard restore(e);
  e.setInsertionPoint(scan.getWriter().front().getTerminator());
  for (auto [from, to] : indices.getValueMap())
    scope.map(from, scope.lookup(to));
  copyOps(e, link.consumer.getBody().front().begin(), fold->getIterator(),
          scope);
  Values element = link.forward(e, scope);

  auto lookup = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value each) { return scope.lookupOrDefault(each); });
  };
  auto add = [&](ValueRange total) {
    return e.apply(fold.getCombiner(), join(total, element), scope);
  };
  Int offset = e.linearize(lookup(link.consumer.getIndices()),
                           link.consumer.getExtents());
  // What the first turn loads is garbage, but a load that is not conditional
  // can be a wide one.
  Values total;
  for (auto [out, field] : llvm::zip(outs, element))
    total.push_back(ReloadOp::create(e, field.getType(), out, offset));
  Int isLater = turn > 0;
  total = fold.getInit().empty()
              ? e.choose(
                    isLater, [&] { return add(total); }, element)
              : add(e.select(isLater, total, lookup(fold.getInit())));
  e.write(total, outs, offset);

  for (Value out : link.producer.getOuts())
    for (Operation *write : llvm::make_early_inc_range(out.getUsers()))
      if (!link.producer->isAncestor(write))
        write->erase();
}

void accel::accumulateAcrossRows(KernelOp kernel, const TargetInfo &target) {
  std::optional<Link> link = Link::find(kernel);
  FoldStageOp fold = link ? getReadingFold(*link) : nullptr;
  if (!fold || !isSafeToSpeculate(fold.getCombiner()) || holds<WriteOp>(fold) ||
      holds<UpdateOp>(kernel) || !getOnlyStage<ScanStageOp>(kernel))
    return;
  KernelOp consumer = link->consumer;
  IRMapping indices;
  if (failed(link->pairIndices(indices, consumer.getExtents().size() + 1)) ||
      !llvm::all_of(kernel->getUsers(), [&](Operation *user) {
        return consumer->isAncestor(user);
      }))
    return;
  const auto *folded = llvm::find(
      kernel.getIndices(), indices.lookup(fold.getReader().getArgument(0)));
  if (folded == kernel.getIndices().end())
    return;
  if (!isBareFold(consumer, fold)) {
    extractStage(fold);
    return accumulateAcrossRows(kernel, target);
  }

  unsigned axis = folded->getArgNumber();
  Values extents = kernel.getExtents();
  Value turns = extents[axis];
  extents.erase(extents.begin() + axis);

  ArrayEmitter e(consumer);
  Int rows = e.product(extents);
  Int suits = target.suitsWholeRows(rows, e(link->scan.getLength()) * turns);
  suits = suits & (e(turns) > 0);
  e.setLoc(fuseOrigins({kernel.getLoc(), consumer.getLoc()}));
  addFastPath(
      e, suits, {kernel, consumer}, consumer.getResults(), [&]() -> Values {
        auto body = [&](ValueRange row, ValueRange outs) {
          e.loopStage(turns, [&](Int turn) {
            IRMapping scope;
            scope.map(kernel.getIndices(),
                      join(row.take_front(axis), turn, row.drop_front(axis)));
            scanAndAccumulate(e, *link, fold, indices, scope, turn, outs);
          });
        };
        return e.kernel(extents, consumer.getDestinations(), body).getResults();
      });
}
