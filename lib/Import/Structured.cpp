//===- Structured.cpp - Structured ops as maps and folds ------------------===//
//
// The loops that index a result are kept, and the others are folded, whatever
// their iterator types say. Each operand that the body reads gets a view with
// an axis for each loop. The body is then an `acc.map` of those, and in a
// reduction an `acc.fold` after it. Fusion stores none of these arrays.
//
// A result that does not cover its destination is scattered into that. A
// reduction that is no fold runs as a loop for each element of its result.
//
//===----------------------------------------------------------------------===//

#include "Bodies.h"
#include "Complex.h"
#include "Importer.h"

#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::accel;
using linalg::LinalgOp;
using Loops = SmallVector<unsigned>;

/// Whether a map computes an index, as that of a convolution does.
static bool computesIndices(AffineMap map) {
  return !llvm::all_of(map.getResults(),
                       llvm::IsaPred<AffineDimExpr, AffineConstantExpr>);
}

/// The loop of each axis that has just one.
static Loops getLoops(AffineMap map) {
  Loops loops;
  for (AffineExpr index : map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      loops.push_back(loop.getPosition());
  return loops;
}

/// Whether a map only reorders some loops, and fixes the other axes.
static bool isPlain(AffineMap map) {
  Loops loops = getLoops(map);
  return !computesIndices(map) &&
         loops.size() == DenseSet<unsigned>(llvm::from_range, loops).size();
}

namespace {
/// Converts one group of results.
class Converter : Importer {
public:
  Converter(LinalgOp op, const ResultGroup &group);
  void convert();

private:
  /// An array's axes are loops, but if they are too many, its last has all
  /// those that are folded.
  bool isFlat(ArrayRef<unsigned> loops) const {
    return loops.size() > kMaxRank;
  }
  OpOperand &getOperand(Value argument) const {
    return op->getOpOperand(cast<BlockArgument>(argument).getArgNumber());
  }
  Values getShape(ArrayRef<unsigned> loops);
  /// The index of each loop, at an index of such an array.
  Values spread(ArrayRef<unsigned> loops, ValueRange index);
  Values locate(AffineMap map, ValueRange indices);

  Value view(Value array, AffineMap map, ArrayRef<unsigned> loops);
  Values viewInits();
  Values compute(ValueRange roots, ArrayRef<unsigned> loops);

  Values getUniformInit();
  std::optional<Values> contract(const Reduction &reduction, ValueRange init);
  Values fold(const Reduction &reduction, ValueRange init);
  Values runLoops(ArrayRef<unsigned> loops, Values indices, ValueRange totals);
  Values reduce();
  Values scatter(ValueRange arrays, const Reduction *reduction);
  Values place(Values arrays);

  LinalgOp op;
  Block &body;
  const ResultGroup &group;
  SmallVector<Type> fields;
  /// For each loop.
  Values extents;
  Loops kept, folded;
  /// The one and then the other.
  Loops all;
};
} // namespace

Converter::Converter(LinalgOp op, const ResultGroup &group)
    : Importer(op), op(op), body(*op.getBlock()), group(group),
      fields(ValueRange(group.totals).getTypes()), extents(op.getNumLoops()) {
  for (OpOperand &operand : op->getOpOperands())
    for (auto [axis, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      Value own = getExtent(operand.get(), axis);
      Value &extent = extents[loop.getPosition()];
      if (extent)
        require(Int(*this, extent).eq(own),
                {Fault::Size,
                 "the operands give loop " +
                     std::to_string(loop.getPosition()) +
                     " the extents {0} and {1}",
                 {extent, own}});
      if (!extent || getConstantIntValue(own))
        extent = own;
    }

  SetVector<unsigned> order;
  if (computesIndices(group.map))
    order.insert_range(llvm::seq(op.getNumLoops()));
  order.insert_range(getLoops(group.map));
  kept = llvm::to_vector(order);
  order.insert_range(llvm::seq(op.getNumLoops()));
  all = order.takeVector();
  folded.assign(all.begin() + kept.size(), all.end());
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Values Converter::getShape(ArrayRef<unsigned> loops) {
  Values shape =
      llvm::map_to_vector(loops, [&](unsigned loop) { return extents[loop]; });
  if (!isFlat(loops))
    return shape;
  return join(ArrayRef(shape).take_front(kept.size()),
              product(ArrayRef(shape).drop_front(kept.size())));
}

Values Converter::spread(ArrayRef<unsigned> loops, ValueRange index) {
  Values indices(extents.size(), Importer::index(0));
  for (auto [loop, own] : llvm::zip(loops, index))
    indices[loop] = own;
  if (isFlat(loops)) {
    Int rest(*this, index.back());
    for (unsigned loop : llvm::reverse(folded)) {
      indices[loop] = rest % extents[loop];
      rest = rest / extents[loop];
    }
  }
  return indices;
}

Values Converter::locate(AffineMap map, ValueRange indices) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
    return affine::expandAffineExpr(*this, getLoc(), index, indices, {});
  });
}

Value Converter::view(Value array, AffineMap map, ArrayRef<unsigned> loops) {
  Values shape = getShape(loops);
  if (isFlat(loops) || !isPlain(map)) {
    auto gather = BackpermuteOp::create(
        *this, getArrayTypes(shape.size(), array.getType()), array, shape,
        getDynamic(shape.size()));
    define(gather.getBody(), ValueRange(shape).getTypes(),
           [&](ValueRange index) { return locate(map, spread(loops, index)); });
    return gather.getResult(0);
  }

  array = slice(array, llvm::map_to_vector(map.getResults(), [](AffineExpr at) {
                  auto fixed = dyn_cast<AffineConstantExpr>(at);
                  return fixed ? fixed.getValue() : kAll;
                }));
  Loops own = getLoops(map);
  SmallVector<int64_t> order;
  for (auto [loop, extent] : llvm::zip_equal(loops, shape))
    if (const unsigned *axis = llvm::find(own, loop); axis != own.end()) {
      order.push_back(axis - own.begin());
      extent = nullptr;
    }
  if (!llvm::is_sorted(order))
    array =
        accel::TransposeOp::create(
            *this, getArrayTypes(order.size(), array.getType()), array, order)
            .getResult(0);
  return replicate(array, shape);
}

Values Converter::viewInits() {
  return llvm::map_to_vector(
      group.inits, [&](Value init) { return view(init, group.map, kept); });
}

/// Some values of the body, in each iteration.
Values Converter::compute(ValueRange roots, ArrayRef<unsigned> loops) {
  auto slice = BodySlice::withChecks(body, roots);
  IRMapping scope;
  Values arrays, parameters;
  SmallVector<linalg::IndexOp> counters;
  for (Value source : slice.sources) {
    if (auto counter = source.getDefiningOp<linalg::IndexOp>()) {
      counters.push_back(counter);
      continue;
    }
    OpOperand &operand = getOperand(source);
    if (op.isScalar(&operand)) {
      scope.map(source, operand.get());
      continue;
    }
    parameters.push_back(source);
    arrays.push_back(
        view(operand.get(), op.getMatchingIndexingMap(&operand), loops));
  }
  if (llvm::equal(parameters, roots) && !holds<cf::AssertOp>(op))
    return arrays;
  auto copy = [&](ValueRange elements) {
    scope.map(parameters, elements);
    return slice.emit(*this, scope);
  };
  if (counters.empty() && !arrays.empty())
    return map(fields, arrays, copy);
  return generate(fields, getShape(loops), [&](ValueRange index) {
    Values indices = spread(loops, index);
    for (linalg::IndexOp counter : counters)
      scope.map(Value(counter), indices[counter.getDim()]);
    return copy(llvm::map_to_vector(
        arrays, [&](Value array) { return readAt(array, index); }));
  });
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// The value of every element of each init, if that is plain to see.
Values Converter::getUniformInit() {
  Values values;
  for (auto [array, field] : llvm::zip_equal(group.inits, fields)) {
    Operation *maker = array.getDefiningOp();
    if (SplatElementsAttr splat; matchPattern(array, m_Constant(&splat)))
      values.push_back(
          arith::ConstantOp::create(*this, splat.getSplatValue<TypedAttr>()));
    else if (isa_and_present<linalg::FillOp, tensor::SplatOp>(maker) &&
             maker->getOperand(0).getType() == field)
      values.push_back(maker->getOperand(0));
    else
      return {};
  }
  return values;
}

/// If the elements come from several arrays, whose axes are all the loops.
std::optional<Values> Converter::contract(const Reduction &reduction,
                                          ValueRange init) {
  auto slice = BodySlice::withChecks(body, reduction.elements);
  Values arrays;
  SmallVector<Attribute> lists;
  DenseSet<unsigned> covered;
  for (Value source : slice.sources) {
    if (!isa<BlockArgument>(source))
      return std::nullopt;
    OpOperand &operand = getOperand(source);
    AffineMap map = op.getMatchingIndexingMap(&operand);
    Loops own = getLoops(map);
    if (op.isScalar(&operand) || own.size() < map.getNumResults())
      return std::nullopt;
    covered.insert_range(own);
    arrays.push_back(operand.get());
    lists.push_back(
        getDenseI64ArrayAttr(llvm::map_to_vector(own, [&](unsigned loop) {
          return llvm::find(all, loop) - all.begin();
        })));
  }
  if (arrays.size() < 2 || covered.size() < all.size())
    return std::nullopt;

  auto made = accel::ContractOp::create(
      *this, getArrayTypes(kept.size(), fields), arrays, init,
      getArrayAttr(lists), /*commutative=*/true);
  define(made.getBody(), getElementTypes(ValueRange(arrays).getTypes()),
         [&](ValueRange elements) {
           IRMapping scope;
           scope.map(slice.sources.getArrayRef(), elements);
           return slice.emit(*this, scope);
         });
  reduction.define(*this, made.getCombiner());
  return Values(made.getResults());
}

Values Converter::fold(const Reduction &reduction, ValueRange init) {
  if (reduction.isPlain())
    if (std::optional<Values> results = contract(reduction, init))
      return *results;
  Values elements = compute(reduction.elements, all);
  if (folded.size() > 1 && !isFlat(all))
    elements =
        reshape(elements,
                join(getShape(kept),
                     product(ArrayRef(getShape(all)).drop_front(kept.size()))));
  auto made =
      FoldOp::create(*this, getArrayTypes(kept.size(), fields), elements, init,
                     IntegerAttr(), reduction.isPlain());
  reduction.define(*this, made.getCombiner());
  return made.getResults();
}

Values Converter::runLoops(ArrayRef<unsigned> loops, Values indices,
                           ValueRange totals) {
  if (!loops.empty())
    return loop(index(0), extents[loops[0]], 1, totals,
                [&](Int turn, ValueRange carried) {
                  indices[loops[0]] = turn;
                  return runLoops(loops.drop_front(), indices, carried);
                });
  auto slice = BodySlice::withChecks(body, group.yielded);
  IRMapping scope;
  scope.map(group.totals, totals);
  for (Value source : slice.sources)
    if (auto counter = source.getDefiningOp<linalg::IndexOp>()) {
      scope.map(source, indices[counter.getDim()]);
    } else if (!scope.contains(source)) {
      OpOperand &operand = getOperand(source);
      Values at = locate(op.getMatchingIndexingMap(&operand), indices);
      scope.map(source, op.isScalar(&operand) ? operand.get()
                                              : readAt(operand.get(), at));
    }
  return slice.emit(*this, scope);
}

Values Converter::reduce() {
  std::optional<Reduction> reduction = Reduction::find(body, group);
  if (reduction && kept.size() < kMaxRank) {
    if (Values init = getUniformInit(); !init.empty())
      return fold(*reduction, init);
    if (reduction->isPlain()) {
      Values totals = fold(*reduction, reduction->getNeutral(*this));
      return map(fields, join(viewInits(), totals), [&](ValueRange both) {
        return reduction->combine(*this, both.take_front(fields.size()),
                                  both.drop_front(fields.size()));
      });
    }
  }
  return generate(fields, getShape(kept), [&](ValueRange index) {
    Values indices = spread(kept, index);
    Values totals = llvm::map_to_vector(group.inits, [&](Value init) {
      return readAt(init, locate(group.map, indices));
    });
    return runLoops(folded, indices, totals);
  });
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

/// Without a reduction, the targets all differ. Each result goes alone, as its
/// extents may be its own.
Values Converter::scatter(ValueRange arrays, const Reduction *reduction) {
  Values results;
  for (auto [field, array, init] : llvm::enumerate(arrays, group.inits)) {
    auto made = PermuteOp::create(*this, init.getType(), array, init,
                                  /*unique=*/!reduction);
    define(made.getTarget(), SmallVector<Type>(kept.size(), getIndexType()),
           [&](ValueRange index) {
             return join(boolean(true), locate(group.map, spread(kept, index)));
           });
    if (reduction)
      define(made.getCombiner(), {fields[field], fields[field]},
             [&, field](ValueRange both) {
               Values left = reduction->getNeutral(*this);
               Values right = left;
               std::tie(right[field], left[field]) =
                   std::pair(both[0], both[1]);
               return Values{reduction->combine(*this, left, right)[field]};
             });
    results.push_back(made.getResult(0));
  }
  return results;
}

/// Takes arrays with an axis for each kept loop.
Values Converter::place(Values arrays) {
  Values added;
  for (auto [axis, at] : llvm::enumerate(group.map.getResults())) {
    bool isUnit = llvm::all_of(group.inits, [axis](Value init) {
      return getArrayType(init).getDimSize(axis) == 1;
    });
    bool isLoop = isa<AffineDimExpr>(at);
    if (!isPlain(group.map) || (!isLoop && !(isUnit && at == 0)))
      return scatter(arrays, nullptr);
    added.push_back(isLoop ? Value() : index(1));
  }
  for (Value &array : arrays)
    array = replicate(array, added);
  return arrays;
}

void Converter::convert() {
  Values arrays;
  if (computesIndices(group.map)) {
    std::optional<Reduction> reduction = Reduction::find(body, group);
    arrays = scatter(compute(reduction->elements, kept), &*reduction);
  } else {
    arrays = place(folded.empty() ? compute(group.yielded, kept) : reduce());
  }
  for (auto [result, array] : llvm::zip_equal(group.results, arrays))
    replace(result, array);
}

void accel::importStructured(LinalgOp op) {
  FailureOr<std::vector<ResultGroup>> groups = groupResults(op);
  for (const ResultGroup &group : *groups)
    Converter(op, group).convert();
}

//===----------------------------------------------------------------------===//
// What can be converted
//===----------------------------------------------------------------------===//

static Operation *findForeignOp(LinalgOp op) {
  Operation *found = nullptr;
  op.getBlock()->walk<WalkOrder::PreOrder>([&](Operation *each) {
    bool isFine = isa<linalg::YieldOp, linalg::IndexOp>(each) ||
                  isImportableScalar(each) || touchesComplex(each) ||
                  (isSupported(each) &&
                   llvm::all_of(each->getResultTypes(), isElementType));
    found = found || isFine ? found : each;
  });
  return found;
}

std::string accel::findObstacle(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() == 0)
    return "it does not work on tensors";
  for (Type type : op->getOperandTypes())
    if (!isArrayType(type) && !isElementType(type))
      return "acc has no arrays of its types, such as " + llvm::to_string(type);
  if (getEnclosingArrayOp(op) || op->getParentOfType<LinalgOp>())
    return "it stands in a scalar function";
  if (Operation *foreign = findForeignOp(op))
    return ("its body has '" + foreign->getName().getStringRef() + "'").str();

  Block &body = *op.getBlock();
  body.walk([&](linalg::IndexOp counter) {
    if (counter->getBlock() != &body)
      counter->moveBefore(&body.front());
  });
  FailureOr<std::vector<ResultGroup>> groups = groupResults(op);
  if (failed(groups))
    return "a result depends on another that has other indices";
  for (const ResultGroup &group : *groups) {
    std::optional<Reduction> reduction = Reduction::find(body, group);
    if (computesIndices(group.map) &&
        (op.getNumLoops() > kMaxRank || !reduction || !reduction->isPlain()))
      return "it computes the index of a result, and is no scatter of up to 8 "
             "loops";
  }
  return {};
}
