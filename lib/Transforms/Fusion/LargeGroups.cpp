//===- LargeGroups.cpp - Kernels that pass on more than they were given ---===//
//
// An array is large if each array that it is made from lacks one of its axes,
// as the pairs of two sets of points do, or if it is a map of such arrays.
//
//===----------------------------------------------------------------------===//

#include "Strips.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

/// Each is compiled again for its strips.
constexpr size_t kMostKernels = 16;

bool KernelGroup::isPassed(Value array) const {
  return makes(array) && llvm::any_of(array.getUsers(), [&](Operation *user) {
           return contains(user);
         });
}

bool KernelGroup::isLocal(Value array) const {
  return makes(array) && findExtents(array) &&
         llvm::all_of(array.getUsers(),
                      [&](Operation *user) { return contains(user); });
}

Values KernelGroup::getResults() const {
  Values results;
  for (KernelOp kernel : kernels)
    llvm::append_range(results, kernel.getResults());
  return results;
}

namespace {
/// The axes that an offset moves with.
struct Span {
  Span(Value offset, KernelOp kernel);

  bool covers(const Span &other) const {
    return (other.indices & ~indices) == 0 && positions >= other.positions;
  }
  bool operator==(const Span &) const = default;

  /// A bit for each of the kernel's.
  uint64_t indices = 0;
  int positions = 0;
};
} // namespace

Span::Span(Value offset, KernelOp kernel) {
  SetVector<Value> sources;
  sources.insert(offset);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    Value extent = getAxisExtent(value);
    if (isFromHost(value, kernel) || (extent && isOneInteger(extent)))
      continue;
    if (Operation *op = value.getDefiningOp())
      sources.insert_range(getInputs(op));
    else if (extent && value.getParentRegion() == &kernel.getBody())
      indices |= uint64_t{1} << cast<BlockArgument>(value).getArgNumber();
    else
      ++positions;
  }
}

/// Whether only kernels beside its own read it, and it has the same extents in
/// each turn of any loop.
static bool isPlainTemporary(OpResult array) {
  auto kernel = cast<KernelOp>(array.getOwner());
  auto alloc = kernel.getDestinations()[array.getResultNumber()]
                   .getDefiningOp<AllocOp>();
  auto isSteady = [](Value extent) {
    Operation *home = extent.getParentRegion()->getParentOp();
    return !isa<LoopLikeOpInterface>(home) &&
           !home->getParentOfType<LoopLikeOpInterface>();
  };
  auto isRead = [&](Operation *user) {
    KernelOp reader = getKernel(user);
    return isa<ReadOp>(user) && reader &&
           reader->getBlock() == kernel->getBlock();
  };
  return alloc && alloc.getExtents().size() > 1 && !array.use_empty() &&
         llvm::all_of(alloc.getExtents(), isSteady) &&
         llvm::all_of(array.getUsers(), isRead);
}

static bool isLarge(OpResult array, const SetVector<Value> &large) {
  auto kernel = cast<KernelOp>(array.getOwner());
  WriteOp write = getOnlyWrite(kernel.getOuts()[array.getResultNumber()]);
  if (!write || !isPlainTemporary(array) || !holds<ReadOp>(kernel))
    return false;
  Span own(write.getOffset(), kernel);
  return !holds<ReadOp>(kernel, [&](ReadOp read) {
    Span source(read.getOffset(), kernel);
    return source.covers(own) &&
           !(large.contains(read.getArray()) && source == own);
  });
}

/// Takes in the kernels that stand between its own in the flow of arrays.
static LogicalResult complete(KernelGroup &group) {
  Operation *last = group.kernels.back();
  Block *block = last->getBlock();
  SetVector<Operation *> later(llvm::from_range, group.kernels);
  for (size_t next = 0; next < later.size(); ++next)
    for (Operation *user : later[next]->getUsers())
      if (Operation *op = block->findAncestorOpInBlock(*user);
          !last->isBeforeInBlock(op))
        later.insert(op);

  SetVector<Operation *> members(llvm::from_range, group.kernels);
  for (size_t next = 0; next < members.size(); ++next)
    for (Value input : getInputs(members[next]))
      if (later.contains(input.getDefiningOp()))
        members.insert(input.getDefiningOp());
  if (members.size() > kMostKernels)
    return failure();

  group.kernels.clear();
  SmallVector<Operation *> ops = later.takeVector();
  llvm::sort(ops,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : ops) {
    if (members.contains(op) ? !isa<KernelOp>(op) : !isMemoryEffectFree(op))
      return failure();
    if (members.contains(op))
      group.kernels.push_back(cast<KernelOp>(op));
    else
      group.dependents.push_back(op);
  }
  return success();
}

SmallVector<KernelGroup, 0> accel::findLargeGroups(Block &block) {
  SetVector<Value> large;
  llvm::EquivalenceClasses<Operation *> joined;
  for (auto kernel : block.getOps<KernelOp>())
    for (OpResult array : kernel.getResults())
      if (isLarge(array, large)) {
        large.insert(array);
        for (Operation *user : array.getUsers())
          joined.unionSets(kernel, getKernel(user));
      }

  llvm::MapVector<Operation *, KernelGroup> groups;
  for (auto kernel : block.getOps<KernelOp>())
    if (joined.contains(kernel))
      groups[joined.getLeaderValue(kernel)].kernels.push_back(kernel);
  for (Value array : large)
    groups[joined.getLeaderValue(array.getDefiningOp())].large.push_back(array);

  // Groups must not interleave, as cutting one moves what lies among it.
  SmallVector<KernelGroup, 0> found;
  for (KernelGroup &group : groups.values())
    if ((found.empty() ||
         found.back().kernels.back()->isBeforeInBlock(group.kernels[0])) &&
        group.kernels.size() <= kMostKernels && succeeded(complete(group)))
      found.push_back(std::move(group));
  return found;
}
