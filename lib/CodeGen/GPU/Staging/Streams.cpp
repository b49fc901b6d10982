//===- Streams.cpp - Accesses that move through a tile in order -----------===//

#include "Streams.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

int64_t TileStream::getElementBytes() const {
  return getStorageSize(getElementType());
}

static bool movesInOrder(const Access &access, const AccessPattern &pattern,
                         TileStreams::Positions positions) {
  const Stride &pitch = access.byPosition;
  if (!pattern.runsAcrossRows())
    return pitch.isUnit();
  bool isPitched = pitch.kind == Stride::Kind::Exact &&
                   llvm::all_of(pitch.factors, [&](Value factor) {
                     return isFromHost(factor, pattern.getKernel());
                   });
  return access.byAxis.back().getConstant() == 1 && !pitch.isZero() &&
         (isPitched || positions == TileStreams::Positions::Anywhere);
}

/// A scan's results can take the place of its elements.
static std::optional<size_t> findPredecessor(ArrayRef<TileStream> earlier,
                                             const TileStream &write) {
  if (write.isRead() ||
      write.function == &getReader(write.function->getParentOp()))
    return std::nullopt;
  auto taken = llvm::map_range(earlier, std::mem_fn(&TileStream::follows));
  for (auto [number, read] : llvm::enumerate(earlier))
    if (read.isRead() && read.isReversed() == write.isReversed() &&
        read.getElementBytes() == write.getElementBytes() &&
        !llvm::is_contained(taken, number))
      return number;
  return std::nullopt;
}

TileStreams::TileStreams(const AccessPattern &pattern, Positions positions)
    : isAcross(pattern.runsAcrossRows()), kernel(pattern.getKernel()) {
  for (const Access &access : pattern.getAccesses()) {
    if (!access.function || !access.isUnconditional() ||
        !movesInOrder(access, pattern, positions) ||
        !pattern.isPositional(access.op.getOffset(),
                              access.function->getArgument(0)))
      continue;
    TileStream stream{access};
    stream.follows = findPredecessor(all, stream);
    all.push_back(stream);
    if (isAcross && access.byRow.getConstant() != 1)
      split = pattern.getSplit();
  }
}

Value TileStreams::getColumnCount() const {
  return split ? DelinearizeOp(split).getExtents().back()
               : KernelOp(kernel).getExtents()[0];
}

/// It is an offset that the kernel's split cancels. So what does not depend on
/// the column is the same value in all of them.
Int TileStreams::getRow(Emitter &e, const IRMapping &scope, Int first,
                        int column) const {
  if (!split)
    return first + column;
  Values extents =
      llvm::map_to_vector(DelinearizeOp(split).getExtents(), [&](Value extent) {
        return scope.lookupOrDefault(extent);
      });
  Values index =
      DelinearizeOp::create(e, split->getResultTypes(), first, extents)
          .getIndices();
  index.back() = e(index.back()) + column;
  return e(LinearizeOp::create(e, index, extents));
}

/// The pitch, if an access is within the kernel's own row. A stride would not
/// say that, but the bounds of an index do.
static Value findPitch(const Access &access, KernelOp kernel) {
  auto offset = access.op.getOffset().getDefiningOp<LinearizeOp>();
  bool isOwn = offset && offset.getIndices().size() == 2 &&
               offset.getIndices()[0] == kernel.getIndices()[0] &&
               haveSameExtents(offset.getExtents()[0], kernel.getExtents()) &&
               isFromHost(offset.getExtents()[1], kernel);
  return isOwn ? offset.getExtents()[1] : Value();
}

SmallVector<RowArray> accel::findRowArrays(const AccessPattern &pattern) {
  KernelOp kernel = pattern.getKernel();
  llvm::MapVector<Value, RowArray> arrays;
  for (const Access &access : pattern.getAccesses()) {
    RowArray own{access.op.getArray(), access.op.getElementType(),
                 findPitch(access, kernel)};
    RowArray &entry = arrays.try_emplace(own.array, own).first->second;
    if (entry.pitch != own.pitch)
      entry.pitch = nullptr;
  }
  // What a row leaves unwritten is lost, so it must have been undefined.
  for (auto [out, old] : llvm::zip(kernel.getOuts(), kernel.getDestinations()))
    if (!old.getDefiningOp<AllocOp>())
      arrays.erase(out);
  return llvm::filter_to_vector(
      arrays.values(), [](const RowArray &each) { return bool(each.pitch); });
}

Int accel::getWidestPitch(Emitter &e, ArrayRef<RowArray> matrices) {
  Int widest = e.index(1);
  for (const RowArray &matrix : matrices)
    widest = widest.max(matrix.pitch);
  return widest;
}

bool accel::canStage(KernelOp kernel) {
  return !holds<UpdateOp, LoopStageOp>(kernel) &&
         !holds<ScanStageOp>(
             kernel, [](ScanStageOp scan) { return scan.isReducing(); });
}
