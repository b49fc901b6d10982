//===- Inlining.cpp - Compute a delayed array where it is read ------------===//
//
// One rule serves producers and folds alike, as a fold is a delayed array whose
// function holds a stage. The function is copied to the outermost place where
// the index is known. So a fold read by a map becomes the start of that map's
// kernel; read by another fold it nests; and read along whole rows, as in a
// softmax, it runs once for each row, ahead of a map stage over that row.
//
//===----------------------------------------------------------------------===//

#include "Axes.h"
#include "Fuser.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/Array/Delayer.h"
#include "AccDialect/IR/Marks.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// One evaluation of a delayed array, which serves reads at equal offsets.
struct Site {
  /// The op that it goes before: the first read, or a stage around it.
  Operation *anchor;
  SmallVector<ReadOp> reads;

  Value getOffset() { return reads[0].getOffset(); }
  bool isOnce() { return readsEachElementOnce(reads[0], anchor->getBlock()); }
};
using Sites = SmallVector<Site, 1>;
} // namespace

//===----------------------------------------------------------------------===//
// Sites
//===----------------------------------------------------------------------===//

static bool canHoist(Value value, Operation *stage, int depth = 6) {
  if (!stage->isAncestor(value.getParentBlock()->getParentOp()))
    return true;
  Operation *op = value.getDefiningOp();
  return op && depth > 0 && op->getNumRegions() == 0 && isSafeToSpeculate(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return canHoist(operand, stage, depth - 1);
         });
}

/// A read never leaves a conditional, which may be what keeps it in bounds.
static Operation *findAnchor(ReadOp read) {
  Operation *anchor = read;
  while (isStage(anchor->getParentOp()) &&
         canHoist(read.getOffset(), anchor->getParentOp()))
    anchor = anchor->getParentOp();
  return anchor;
}

/// Searches outwards, as `isBeforeInBlock` would renumber the whole of a block
/// that keeps growing.
static bool precedes(Operation *first, Operation *second) {
  Operation *peer = first->getBlock()->findAncestorOpInBlock(*second);
  for (Operation *ahead = first, *behind = peer; ahead && behind;
       ahead = ahead->getNextNode(), behind = behind->getNextNode()) {
    if (ahead == peer)
      return true;
    if (behind == first)
      return false;
    if (!behind->getNextNode())
      return true;
  }
  return false;
}

static void addRead(Sites &sites, ReadOp read) {
  Site added{findAnchor(read), {read}};
  llvm::erase_if(sites, [&](Site &site) {
    if (!areEquivalent(site.getOffset(), added.getOffset()))
      return false;
    if (precedes(site.anchor, added.anchor))
      std::swap(site, added);
    else if (!precedes(added.anchor, site.anchor))
      return false;
    added.reads.append(site.reads);
    return true;
  });
  sites.push_back(added);
}

static llvm::MapVector<Operation *, Sites> findSites(DelayOp op) {
  llvm::MapVector<Operation *, Sites> sites;
  for (Operation *user : op->getUsers())
    if (auto read = dyn_cast<ReadOp>(user); read && getKernel(read))
      addRead(sites[getKernel(read)], read);
  return sites;
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

/// Leaves a kernel its first `kept` axes, and makes a stage of the others.
static void splitAxes(KernelOp kernel, size_t kept) {
  ArrayEmitter e(kernel);
  Values inner = kernel.getExtents().drop_front(kept);
  Value length = e.product(inner);
  Block &body = kernel.getBody().front();
  e.setInsertionPoint(body.getTerminator());
  e.mapStage(length, [&](Int position) {
    Values indices = e.delinearize(position, inner);
    for (auto [old, index] :
         llvm::zip(body.getArguments().drop_front(kept), indices))
      old.replaceAllUsesWith(index);
    Block *stage = e.getBlock();
    stage->getOperations().splice(stage->end(), body.getOperations(),
                                  body.begin(),
                                  stage->getParentOp()->getIterator());
  });
  body.eraseArguments(kept, inner.size());
  kernel.getExtentsMutable().erase(kept, inner.size());
}

/// If one elementwise kernel reads a fold's result once for each of its rows,
/// gives that kernel a place for what is computed once for each row.
static void exposeRows(KernelOp kernel, Site &site) {
  if (site.anchor->getParentOp() != kernel || !getStages(kernel).empty() ||
      canPrivatizeUpdates(kernel))
    return;
  SmallPtrSet<Value, 8> known =
      getDeterminedBy(site.getOffset(), /*isExact=*/true);
  auto isKnown = [&](Value index) { return known.contains(index); };
  size_t kept = kernel.getIndices().take_while(isKnown).size();
  if (kept > 0 && kept < kernel.getExtents().size() &&
      llvm::none_of(kernel.getIndices().drop_front(kept), isKnown))
    splitAxes(kernel, kept);
}

/// Beside that kernel, others may read each result once, as those that save a
/// norm's statistics do. They wait for it, since it will store the results.
static void exposeRowsOfMainReader(DelayOp op) {
  llvm::MapVector<Operation *, Sites> sites = findSites(op);
  auto isMinor = [](auto &entry) {
    return isElementwise(cast<KernelOp>(entry.first)) &&
           entry.second.size() == 1 && entry.second[0].isOnce();
  };
  auto *main = llvm::find_if_not(sites, isMinor);
  if (main == sites.end() || main->second.size() != 1 ||
      !std::all_of(main + 1, sites.end(), isMinor))
    return;
  Operation *kernel = main->first;
  SmallVector<Operation *> earlier;
  for (Operation *other : sites.keys()) {
    if (other->getBlock() != kernel->getBlock())
      return;
    if (!other->isBeforeInBlock(kernel))
      continue;
    if (Operation *user = findFirstUser(other);
        user && !kernel->isBeforeInBlock(user))
      return;
    earlier.push_back(other);
  }
  exposeRows(cast<KernelOp>(kernel), main->second[0]);
  for (Operation *other : earlier)
    other->moveAfter(kernel);
}

/// A reshape hides the rows of its source from the kernels that compute it. If
/// those rows share the result of a fold, the kernels take the source's axes.
static void undoReshape(DelayOp source, ValueRange reshaped) {
  SetVector<KernelOp> kernels;
  for (Operation *user : source->getUsers())
    if (auto kernel = dyn_cast<KernelOp>(user->getParentOp());
        kernel && isa<ReadOp>(user) && !reshaped.empty() &&
        isElementwise(kernel) && !holds<UpdateOp>(kernel) &&
        haveSameExtents(kernel.getExtents(), reshaped) &&
        isOwnOffset(cast<ReadOp>(user).getOffset(), kernel))
      kernels.insert(kernel);
  for (KernelOp kernel : kernels)
    reshapeKernel(kernel, source.getExtents());
}

/// Whether a fold here could be taken out again, should the extents turn out
/// not to suit the kernel: only the first regions of stages may enclose it.
static bool canHoldFold(Operation *anchor) {
  for (; !isa<KernelOp>(anchor->getParentOp()); anchor = anchor->getParentOp())
    if (!isStage(anchor->getParentOp()) ||
        anchor->getParentRegion() != &getReader(anchor->getParentOp()))
      return false;
  return true;
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

/// Computes the array at a site, and writes it to `outs` if there are any.
static void evaluate(DelayOp op, Site &site, ValueRange outs = {}) {
  ArrayEmitter e(site.anchor);
  e.setLoc(op.getLoc());
  Operation *previous = site.anchor->getPrevNode();

  IRMapping scope;
  Value offset = copyValue(e, site.getOffset(), site.anchor, scope);
  Values index = e.delinearize(offset, op.getExtents());
  Values element = inlineFunction(e, op.getBody(), index);
  if (!outs.empty())
    e.write(element, outs, offset);

  for (ReadOp read : site.reads)
    read.replaceAllUsesWith(
        element[cast<OpResult>(read.getArray()).getResultNumber()]);
  // The offset has cancelled where it is used whole, and now its axes may.
  if (auto split =
          index.empty() ? nullptr : index[0].getDefiningOp<DelinearizeOp>();
      split && split.getOffset() == offset && !split->use_empty() &&
      offset.getDefiningOp<LinearizeOp>()) {
    e.setInsertionPoint(split);
    split->replaceAllUsesWith(splitOffset(e, offset, op.getExtents()));
  }
  // The reads of unused fields must not count against the arrays behind them.
  eraseDeadOps(previous ? std::next(previous->getIterator())
                        : e.getBlock()->begin(),
               site.anchor->getIterator());
  auto outer = dyn_cast<FoldStageOp>(site.anchor->getParentOp());
  for (ReadOp read : site.reads)
    read.erase();
  if (outer && holdsStage(op))
    mergeNest(outer);
}

void accel::store(DelayOp op, StringRef reason) {
  ArrayEmitter e(op);
  Values arrays = e.allocate(op.getResultTypes(), op.getExtents(), reason);
  op->replaceAllUsesWith(
      e.kernel(op.getExtents(), arrays, [&](ValueRange index, ValueRange outs) {
        Values element = inlineFunction(e, op.getBody(), index);
        e.write(element, outs, e.linearize(index, op.getExtents()));
      }));
  op.erase();
}

/// Stores an array from the first kernel that uses it, if that kernel computes
/// each element anyway: once, or cheaply in several of its stages.
static bool storeWhileConsuming(DelayOp op, StringRef reason,
                                const CostModel &costs, Origins &origins) {
  auto kernel = dyn_cast<KernelOp>(findFirstUser(op));
  if (!kernel || llvm::is_contained(op->getUsers(), kernel))
    return false;
  Sites sites = findSites(op).lookup(kernel);
  // A fold that writes nothing has more ways to run.
  llvm::partition(sites, [](Site &site) {
    return isa<MapStageOp>(site.anchor->getParentOp());
  });
  auto visitsAll = [&](Site &site) {
    return enumerates(site.getOffset(), site.anchor->getBlock(),
                      op.getExtents());
  };
  int64_t count = std::ssize(sites);
  if (count == 0 || !llvm::all_of(sites, visitsAll) ||
      (count > 1 && (holdsStage(op) || getStages(kernel).size() < 2 ||
                     !costs.favoursRecomputing(
                         op, {count, 1, count, /*isFolded=*/false}))) ||
      (holdsStage(op) &&
       (!canHoldFold(sites[0].anchor) || canPrivatizeUpdates(kernel))))
    return false;

  if (count > 1)
    roundStrictly(op);
  Values arrays =
      ArrayEmitter(op).allocate(op.getResultTypes(), op.getExtents(), reason);
  evaluate(op, sites[0], appendDestinations(kernel, arrays));
  for (Site &site : llvm::drop_begin(sites))
    evaluate(op, site);
  origins.add(kernel, op.getLoc());
  op->replaceAllUsesWith(kernel.getResults().take_back(arrays.size()));
  op.erase();
  return true;
}

//===----------------------------------------------------------------------===//
// Deciding
//===----------------------------------------------------------------------===//

/// Why an op other than a kernel's read needs its operand in memory.
static StringRef describeNeed(Operation *user) {
  if (isa<func::ReturnOp>(user))
    return "it is returned";
  if (isa<ComputeOp>(user))
    return "the program asks for that";
  if (isa<KernelOp>(user))
    return "a permute starts from it";
  if (isa<ReadOp, TraceOp, CallRoutineOp>(user))
    return "the host reads it";
  return "it passes through control flow or a cast";
}

static bool isInInnerLoop(Operation *kernel, DelayOp op) {
  auto loop = kernel->getParentOfType<LoopLikeOpInterface>();
  return loop && !loop->isAncestor(op);
}

static bool isInSpan(const Site &site) {
  auto loop = site.anchor->getParentOfType<scf::ForOp>();
  return loop && loop->hasAttr(kSpans);
}

/// Why the array must be stored, or nothing if it need not be.
static std::optional<std::string> findReasonToStore(DelayOp op,
                                                    const CostModel &costs) {
  for (Operation *user : op->getUsers())
    if (!isa<ReadOp>(user) || !getKernel(user))
      return describeNeed(user).str();

  Demand demand;
  bool hasSpans = false;
  for (auto &[kernel, sites] : findSites(op)) {
    if (llvm::all_of(sites, isInSpan) && std::exchange(hasSpans, true))
      continue;
    int64_t runs = isInInnerLoop(kernel, op) ? kAssumedReuse : 1;
    bool gathers = false;
    for (Site &site : sites) {
      if (holdsStage(op) && !canHoldFold(site.anchor))
        return "a fold cannot run where its result is read";
      if (holdsStage(op) && canPrivatizeUpdates(cast<KernelOp>(kernel)))
        return "the scatter that reads it can then use private tables";
      demand.evaluations += runs * (site.isOnce() ? 1 : kAssumedReuse);
      demand.isFolded &= site.anchor->getParentOfType<FoldStageOp>() != nullptr;
      gathers |= isGather(site.reads[0]);
      demand.places += runs * (site.isOnce() ? 0 : kAssumedReuse);
    }
    demand.places += runs;
    demand.passes += runs * (gathers ? kAssumedReuse : 1);
  }
  if (costs.favoursRecomputing(op, demand))
    return std::nullopt;
  Cost cost = costs.get(op);
  if (cost.carriesFold)
    return "its readers would repeat a fold";
  return llvm::formatv("an element costs {0} bytes and {1} instructions, and "
                       "would be computed about {2} times",
                       cost.bytes, cost.work, demand.evaluations);
}

/// Whether a long chain of ops ends here, and would join a kernel that is full.
/// An array that streams no other may be larger than any in memory.
static bool overfills(DelayOp op, Cost cost, Origins &origins) {
  return cost.bytes > 0 && std::cmp_greater(cost.work, kMaxFusedOps / 4) &&
         llvm::any_of(op->getUsers(), [&](Operation *user) {
           KernelOp kernel = getKernel(user);
           return kernel && origins.count(kernel) >= kMaxFusedOps;
         });
}

/// Whether an array is a number that the host wants, and that it can find
/// with at most one read of memory.
static bool suitsHost(DelayOp op) {
  auto isHostRead = [](Operation *user) {
    return isa<ReadOp>(user) && !getEnclosingArrayOp(user);
  };
  auto reads = op.getOps<ReadOp>();
  return op.getExtents().empty() && llvm::any_of(op->getUsers(), isHostRead) &&
         llvm::hasSingleElement(reads) &&
         !(*reads.begin()).getArray().getDefiningOp<DelayOp>() &&
         llvm::all_of(op.getOps(), [](Operation &each) {
           return isa<ReadOp, YieldOp>(each) ||
                  (each.getNumRegions() == 0 && isSafeToSpeculate(&each) &&
                   llvm::all_of(each.getResultTypes(),
                                std::mem_fn(&Type::isIntOrIndex)));
         });
}

/// It reads where the array stood, as its source may be updated later.
static void evaluateOnHost(DelayOp op) {
  Values element = Emitter(op).apply(op.getBody(), {});
  for (auto [array, value] : llvm::zip(op.getResults(), element))
    for (Operation *user : llvm::make_early_inc_range(array.getUsers()))
      if (isa<ReadOp>(user)) {
        user->replaceAllUsesWith(ValueRange(value));
        user->erase();
      }
}

static void place(DelayOp op, const CostModel &costs, Origins &origins) {
  if (suitsHost(op))
    evaluateOnHost(op);
  if (overfills(op, costs.get(op), origins))
    return store(op, "the kernel that reads it is large enough");
  if (costs.get(op).carriesFold)
    exposeRowsOfMainReader(op);

  if (std::optional<std::string> reason = findReasonToStore(op, costs)) {
    if (!storeWhileConsuming(op, *reason, costs, origins))
      store(op, *reason);
    return;
  }
  llvm::MapVector<Operation *, Sites> everywhere = findSites(op);
  // Nothing compares a cotangent with its copies.
  bool isCopied = everywhere.size() > 1 ||
                  (!everywhere.empty() && everywhere.front().second.size() > 1);
  if (isCopied && !hasMark(op.getLoc(), kGradientMark))
    roundStrictly(op);
  for (auto &[kernel, sites] : everywhere) {
    origins.add(cast<KernelOp>(kernel), op.getLoc());
    for (Site &site : sites)
      evaluate(op, site);
  }
  op.erase();
}

void accel::inlineOrStore(DelayOp op, const CostModel &costs,
                          Origins &origins) {
  DelayOp source;
  if (op->hasAttr(kReshapes) && costs.get(op).spreadsFold)
    source = (*op.getOps<ReadOp>().begin()).getArray().getDefiningOp<DelayOp>();
  Values extents = op.getExtents();
  place(op, costs, origins);
  if (source)
    undoReshape(source, extents);
}
