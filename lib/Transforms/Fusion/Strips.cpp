//===- Strips.cpp - Large temporaries, a part at a time -------------------===//
//
// The states of a selective scan, or the pairs of a kernel sum, are stored if
// several folds read them along different axes. They may be far larger than any
// input. But if each kernel takes one axis of them at its own index, or folds
// along it, then the kernels can run on one strip of that axis after another:
//
//   for each strip
//     each kernel, on the strip; large arrays have only its extent
//     each fold along the axis is combined with the total so far
//   what follows those folds
//
//===----------------------------------------------------------------------===//

#include "Strips.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Constants.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::accel;

/// How many times larger than all their other arrays the temporaries must be.
constexpr int64_t kLeastExcess = 4;
/// The least that a strip's arrays take together. Less would leave a GPU idle
/// between launches.
constexpr int64_t kGpuStripBytes = 128 << 20, kCpuStripBytes = 16 << 20;
/// A strip that is longer than this is a multiple of it, to keep tiles whole.
constexpr int64_t kRoundStrip = 128;

namespace {
/// One way to cut a group.
class Cut {
public:
  static std::optional<Cut> find(const KernelGroup &group, unsigned axis);

  /// Each fold along the axis adds a pass, and inner axes cut lines short.
  auto getCost() const {
    return std::pair(folds.size(), axes.at(group->large[0]));
  }
  Value getExtent() const { return extent; }
  /// Gives the group's results that are not local.
  Values emit(ArrayEmitter &e, Int size) const;

private:
  struct Strip {
    Int start, size;
    /// From the group's arrays to what stands for them.
    IRMapping arrays;
  };

  explicit Cut(const KernelGroup &group) : group(&group) {}

  LogicalResult addAxis(KernelOp kernel, Value index);
  LogicalResult addAccess(KernelOp kernel, Value array, Value offset);
  Values getStripExtents(Value array, Value size) const;
  void narrow(KernelOp kernel, const IRMapping &copies, Strip &strip) const;
  void emitRows(ArrayEmitter &e, KernelOp kernel, Strip &strip) const;
  Values emitFold(ArrayEmitter &e, FoldStageOp fold, Strip &strip,
                  ValueRange totals) const;

  const KernelGroup *group;
  Value extent;
  /// The axis of each array that is passed on, and the index of each kernel.
  DenseMap<Value, unsigned> axes;
  DenseMap<Operation *, Value> indices;
  /// The kernels in which that index is a position of a fold.
  llvm::MapVector<Operation *, FoldStageOp> folds;
};
} // namespace

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

/// The array that an access is to, as the kernel's result if it is a handle.
static Value getAccessed(AccessOpInterface access) {
  auto out = dyn_cast<BlockArgument>(access.getArray());
  if (!out || !isa<OutType>(out.getType()))
    return access.getArray();
  KernelOp kernel = getKernel(access);
  return kernel.getResult(out.getArgNumber() - kernel.getExtents().size());
}

/// Whether the totals of parts of a fold can be stored and then combined.
static bool canCombineLater(FoldStageOp fold, KernelOp kernel) {
  SetVector<Value> used(llvm::from_range, fold.getInit());
  getUsedValuesDefinedAbove(fold.getCombiner(), used);
  return !writesArrays(fold) &&
         llvm::all_of(used, [&](Value x) { return isFromHost(x, kernel); }) &&
         llvm::none_of(fold.getResultTypes(), [](Type field) {
           return isa<FloatType>(field) && getBitWidth(field) < 32;
         });
}

LogicalResult Cut::addAxis(KernelOp kernel, Value index) {
  indices[kernel] = index;
  if (llvm::is_contained(kernel.getIndices(), index))
    return success(haveSameExtents(getAxisExtent(index), extent));

  auto fold = getOnlyStage<FoldStageOp>(kernel);
  if (!fold || !canCombineLater(fold, kernel))
    return failure();
  folds[kernel] = fold;
  Value position = fold.getReader().getArgument(0);
  if (index == position)
    return success(haveSameExtents(fold.getLength(), extent));
  auto split = index.getDefiningOp<DelinearizeOp>();
  if (!split || split.getOffset() != position || !position.hasOneUse())
    return failure();
  unsigned part = cast<OpResult>(index).getResultNumber();
  return success(
      haveSameProduct(split.getExtents(), fold.getLength()) &&
      haveSameExtents(split.getExtents()[part], extent) &&
      llvm::all_of(split.getExtents(),
                   [&](Value each) { return isFromHost(each, kernel); }) &&
      (part == 0 || fold.getCommutative() ||
       isCommutative(fold.getCombiner())));
}

LogicalResult Cut::addAccess(KernelOp kernel, Value array, Value offset) {
  std::optional<ValueRange> extents = findExtents(array);
  auto whole = offset.getDefiningOp<LinearizeOp>();
  if (!extents || (whole ? !haveSameExtents(whole.getExtents(), *extents)
                         : extents->size() != 1))
    return failure();
  Values at = getIndices(offset);
  if (!indices.contains(kernel))
    return axes.contains(array) ? addAxis(kernel, at[axes[array]]) : success();
  size_t axis = llvm::find(at, indices[kernel]) - at.begin();
  return success(axis < at.size() &&
                 haveSameExtents((*extents)[axis], extent) &&
                 axes.try_emplace(array, axis).first->second == axis);
}

std::optional<Cut> Cut::find(const KernelGroup &group, unsigned axis) {
  Cut cut(group);
  cut.axes[group.large[0]] = axis;
  cut.extent = (*findExtents(group.large[0]))[axis];
  for (KernelOp kernel : group.kernels)
    for (auto [destination, result, out] : llvm::zip(
             kernel.getDestinations(), kernel.getResults(), kernel.getOuts()))
      if (group.makes(destination) || kernel.hasShifts() ||
          holds(kernel, [](Operation *op) { return op->hasAttr(kInOrder); }) ||
          ((group.isPassed(result) || group.isLocal(result)) &&
           !(destination.getDefiningOp<AllocOp>() && getOnlyWrite(out))))
        return std::nullopt;

  // The axis spreads from arrays to kernels, and from kernels to arrays.
  for (size_t known = 0; known < cut.axes.size() + cut.indices.size();) {
    known = cut.axes.size() + cut.indices.size();
    for (KernelOp kernel : group.kernels)
      if (holds<AccessOpInterface>(kernel, [&](AccessOpInterface access) {
            Value array = getAccessed(access);
            return (group.isPassed(array) || group.isLocal(array)) &&
                   failed(cut.addAccess(kernel, array, access.getOffset()));
          }))
        return std::nullopt;
  }
  bool isWhole = cut.indices.size() == group.kernels.size();
  return isWhole && !isOneInteger(cut.extent) ? std::optional(cut)
                                              : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

static Values allocate(ArrayEmitter &e, TypeRange elements, ValueRange extents,
                       StringRef reason) {
  SmallVector<int64_t> shape(extents.size(), ShapedType::kDynamic);
  auto types = llvm::map_to_vector(elements, [&](Type element) -> Type {
    return RankedTensorType::get(shape, element);
  });
  return e.allocate(types, extents, reason);
}

Values Cut::getStripExtents(Value array, Value size) const {
  Values extents = *findExtents(array);
  extents[axes.at(array)] = size;
  return extents;
}

/// In the copy of a kernel, the index now counts from the start of the strip,
/// which is right only for the local arrays.
void Cut::narrow(KernelOp kernel, const IRMapping &copies, Strip &strip) const {
  Value index = copies.lookup(indices.at(kernel));
  ArrayEmitter e(kernel);
  e.setInsertionPointAfterValue(index);
  Value whole = e(index) + strip.start;
  if (whole != index)
    index.replaceAllUsesExcept(whole, whole.getDefiningOp());
  kernel.walk([&](AccessOpInterface access) {
    Value array = getAccessed(access);
    Operation *copy = copies.lookupOrNull(access.getOperation());
    if (!copy || !group->isLocal(array))
      return;
    Values at =
        llvm::map_to_vector(getIndices(access.getOffset()),
                            [&](Value x) { return copies.lookupOrDefault(x); });
    e.setInsertionPoint(copy);
    copy->getOpOperands().back().set(
        e.linearize(at, getStripExtents(array, strip.size)));
  });
}

void Cut::emitRows(ArrayEmitter &e, KernelOp kernel, Strip &strip) const {
  Values destinations;
  for (auto [array, result] :
       llvm::zip(kernel.getDestinations(), kernel.getResults())) {
    if (!group->isLocal(result)) {
      destinations.push_back(strip.arrays.lookup(result));
      continue;
    }
    e.setLoc(array.getLoc());
    destinations.append(allocate(
        e, getElementTypeOrSelf(array), getStripExtents(result, strip.size),
        array.getDefiningOp<AllocOp>().getReason().value_or("")));
  }
  Values extents = kernel.getExtents();
  extents[cast<BlockArgument>(indices.at(kernel)).getArgNumber()] = strip.size;
  e.setLoc(kernel.getLoc());
  auto copy = KernelOp::create(e, ValueRange(destinations).getTypes(), extents,
                               destinations);
  IRMapping copies = strip.arrays;
  kernel.getBody().cloneInto(&copy.getBody(), copies);
  narrow(kernel, copies, strip);
  strip.arrays.map(kernel.getResults(), copy.getResults());
}

/// Whether a fold's init changes nothing, so that each part may have it.
static bool startsFromZero(FoldStageOp fold) {
  return llvm::all_of(llvm::enumerate(fold.getInit()), [&](auto init) {
    return isSum(fold, init.index()) &&
           matchPattern(init.value(), m_AnyZeroFloat());
  });
}

Values Cut::emitFold(ArrayEmitter &e, FoldStageOp fold, Strip &strip,
                     ValueRange totals) const {
  KernelOp kernel = getKernel(fold);
  e.setLoc(kernel.getLoc());
  Values extents = kernel.getExtents();
  Values parts{strip.size};
  auto split = indices.at(kernel).getDefiningOp<DelinearizeOp>();
  if (split) {
    parts = split.getExtents();
    parts[cast<OpResult>(indices.at(kernel)).getResultNumber()] = strip.size;
  }
  Value length = e.product(parts);
  Values init = startsFromZero(fold) ? Values() : Values(fold.getInit());

  auto foldStrip = [&](ValueRange row, ValueRange outs) {
    IRMapping copies = strip.arrays;
    copies.map(kernel.getIndices(), row);
    auto copy = cast<FoldStageOp>(copyWithOperands(e, fold, kernel, copies));
    copy.getLengthMutable().assign(length);
    if (!init.empty())
      copy.getInitMutable().clear();
    if (split)
      cast<DelinearizeOp>(copies.lookup(split.getOperation()))
          .getExtentsMutable()
          .assign(parts);
    narrow(kernel, copies, strip);
    e.write(copy.getResults(), outs, e.linearize(row, extents));
  };
  Values own =
      allocate(e, fold.getResultTypes(), extents, "it is a fold of one strip");
  own = e.kernel(extents, own, foldStrip).getResults();

  auto combine = [&](ValueRange row, ValueRange outs) {
    Int offset = e.linearize(row, extents);
    Values part = e.read(own, offset);
    Values before;
    for (auto [out, field] : llvm::zip(outs, part))
      before.push_back(ReloadOp::create(e, field.getType(), out, offset));
    auto after = [&](ValueRange total) {
      return total.empty() ? part
                           : e.apply(fold.getCombiner(), join(total, part));
    };
    e.write(e.choose(
                strip.start > 0, [&] { return after(before); },
                [&] { return after(init); }),
            outs, offset);
  };
  return e.kernel(extents, totals, combine).getResults();
}

Values Cut::emit(ArrayEmitter &e, Int size) const {
  // The loop carries the arrays that outlast it, and then the folds' totals.
  Values lasting, carried;
  for (KernelOp kernel : group->kernels)
    for (auto [array, result] :
         llvm::zip(kernel.getDestinations(), kernel.getResults()))
      if (!folds.contains(kernel) && !group->isLocal(result)) {
        lasting.push_back(result);
        carried.push_back(array);
      }
  for (auto [kernel, fold] : folds)
    carried.append(allocate(e, fold.getResultTypes(),
                            cast<KernelOp>(kernel).getExtents(),
                            "it is a total over strips"));

  carried = e.loop(
      e.index(0), extent, size, carried, [&](Int start, ValueRange given) {
        // If the strips are equal, then known extents make their size known.
        Strip strip{start, (e(extent) % size)
                               .eq(0)
                               .select(size, (e(extent) - start).min(size))};
        strip.arrays.map(lasting, given);
        DenseMap<Operation *, Values> totals;
        given = given.drop_front(lasting.size());
        for (auto [kernel, fold] : folds) {
          totals[kernel] = given.take_front(fold.getNumResults());
          given = given.drop_front(fold.getNumResults());
        }
        for (KernelOp kernel : group->kernels)
          if (FoldStageOp fold = folds.lookup(kernel))
            totals[kernel] = emitFold(e, fold, strip, totals[kernel]);
          else
            emitRows(e, kernel, strip);
        Values next = llvm::map_to_vector(
            lasting, [&](Value array) { return strip.arrays.lookup(array); });
        for (Operation *kernel : folds.keys())
          next.append(totals[kernel]);
        return next;
      });

  IRMapping scope;
  scope.map(lasting, carried);
  ValueRange totals = ValueRange(carried).drop_front(lasting.size());
  for (auto [kernel, fold] : folds) {
    auto rest = cast<KernelOp>(e.clone(*kernel, scope));
    Operation *copy = scope.lookup(fold.getOperation());
    ArrayEmitter within(copy);
    copy->replaceAllUsesWith(
        within.read(totals.take_front(fold.getNumResults()),
                    within.linearize(rest.getIndices(), rest.getExtents())));
    totals = totals.drop_front(fold.getNumResults());
    copy->erase();
  }
  Values results;
  for (Value result : group->getResults())
    if (!group->isLocal(result))
      results.push_back(scope.lookup(result));
  return results;
}

//===----------------------------------------------------------------------===//
// Deciding
//===----------------------------------------------------------------------===//

static Int countBytes(ArrayEmitter &e, ValueRange arrays) {
  Int total = e.index(0);
  for (Value array : arrays)
    total = total + e.product(e.getExtents(array)) *
                        getStorageSize(getElementTypeOrSelf(array));
  return total;
}

/// What is known only spares paths that would never run.
static Constants findKnownExtents(func::FuncOp function) {
  Constants constants;
  for (BlockArgument array : function.getArguments())
    if (auto extents = function.getArgAttrOfType<DenseI64ArrayAttr>(
            array.getArgNumber(), AccDialect::getExtentsAttrName()))
      for (Operation *user : array.getUsers())
        if (auto dim = dyn_cast<tensor::DimOp>(user))
          if (int64_t extent = extents[*dim.getConstantIndex()]; extent >= 0)
            constants.assume(dim, Builder(dim).getIndexAttr(extent));
  return constants;
}

static void cutGroup(const KernelGroup &group, const TargetInfo &target) {
  SmallVector<Cut, 0> cuts;
  for (unsigned axis :
       llvm::seq<unsigned>(getArrayType(group.large[0]).getRank()))
    if (std::optional<Cut> cut = Cut::find(group, axis))
      cuts.push_back(std::move(*cut));
  if (cuts.empty())
    return;
  // The second serves if the first axis is too short, as a batch may be.
  std::ranges::sort(cuts, {}, &Cut::getCost);
  if (size_t wanted = getArrayType(group.large[0]).getRank() > 2 ? 2 : 1;
      cuts.size() > wanted)
    cuts.truncate(wanted);

  Values local, lasting;
  SetVector<Value> others;
  for (Value result : group.getResults())
    (group.isLocal(result) ? local : lasting).push_back(result);
  for (KernelOp kernel : group.kernels) {
    kernel.walk([&](ReadOp read) {
      if (!group.makes(read.getArray()))
        others.insert(read.getArray());
    });
  }
  KernelOp last = group.kernels.back();
  ArrayEmitter e(last);
  int64_t least = target.isGpu ? kGpuStripBytes : kCpuStripBytes;
  Int bytes = countBytes(e, local);
  Int rest = countBytes(e, others.getArrayRef()) + countBytes(e, lasting);
  Int isLarge = bytes > 2 * least;
  isLarge = isLarge & (bytes / kLeastExcess > rest);
  Int count = bytes.ceilDiv((rest / 2).max(least)).max(1);

  Constants known = findKnownExtents(last->getParentOfType<func::FuncOp>());
  bool hasMoved = false;
  for (const Cut &cut : cuts) {
    Int extent = e(cut.getExtent());
    Int suits =
        isLarge & (&cut == &cuts.back() ? extent > 1 : extent * 2 >= count);
    if (known.holds(suits) == false)
      continue;
    if (!std::exchange(hasMoved, true))
      for (Operation *op : llvm::reverse(group.dependents))
        op->moveAfter(last);
    Int size = extent.ceilDiv(count);
    size = (size > kRoundStrip).select(size / kRoundStrip * kRoundStrip, size);
    addFastPath(e, suits, llvm::to_vector_of<Operation *>(group.kernels),
                lasting, [&] { return cut.emit(e, size); });
    if (known.holds(suits) == true)
      return;
    e.setInsertionPoint(last);
  }
}

void accel::cutIntoStrips(func::FuncOp function, const TargetInfo &target) {
  SetVector<Block *> blocks;
  function.walk([&](KernelOp kernel) { blocks.insert(kernel->getBlock()); });
  for (Block *block : blocks)
    for (const KernelGroup &group : findLargeGroups(*block))
      cutGroup(group, target);
}
