//===- Library.cpp - Large plain products, by cuBLAS ----------------------===//
//
// The library takes a batch of products of two strided matrices. If the kernel
// only stores them, they go straight to its destination. Otherwise they wait in
// scratch memory, and a second kernel does the rest.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/GpuVariant.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Contraction.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/CodeGen/Tables.h"
#include "AccDialect/Runtime/Abi.h"

using namespace mlir;
using namespace mlir::accel;

/// The fewest multiply-adds, in units of 1,024, or zero for no library at all.
static const Knob kWork("library-work", {1 << 18, 1 << 18}, kAnyCount);

constexpr int64_t kShortestSide = 64;

/// With fewer positions, a second pass over the results would cost more than
/// our own tiles lose.
static int64_t getShortestBeforeMap(Type operand) {
  return operand.isF64() ? 64 : operand.isF32() ? 256 : 384;
}

namespace {
/// A matrix of a product, in each batch.
struct Matrix {
  /// Fails unless the host can tell each of them, and none is negative.
  static std::optional<Matrix> find(const Contraction &c, Value offset,
                                    ArrayRef<Value> indices);
  /// Whether each of its lines lies in order, and before the next.
  Int suits(Emitter &e, Value height, Value width) const;

  Value offset;
  /// Down, across, and from one batch to the next.
  SmallVector<Stride, 3> strides;
};

/// A contraction, as the library takes it.
struct Product {
  static std::optional<Product> find(KernelOp kernel);

  Contraction c;
  /// The rows, the columns, the positions and the batches.
  Values extents;
  std::array<ReadOp, 2> reads;
  /// The operands, and the results.
  SmallVector<Matrix, 3> matrices;
  /// The fold's total, or that rounded to the operands' type.
  Value result;
  /// Null unless the kernel does nothing but this.
  WriteOp write;
};

struct Library final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  Twins getTwins() const override { return {.wide = false, .aligned = false}; }
  int64_t countExchangedTuples() const override { return 0; }
  std::string describeMethod() const override {
    return "a matrix product by cuBLAS, and any further work after it";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};
} // namespace

/// Whether the host can compute a value of a kernel, given its indices.
static bool isArithmetic(Value value, KernelOp kernel) {
  Operation *op = value.getDefiningOp();
  if (!op || isFromHost(value, kernel) || op == findSplit(kernel.getBody()))
    return true;
  return isa<LinearizeOp, arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isArithmetic(operand, kernel);
         });
}

static Int evaluate(Host &h, Value value, IRMapping &scope) {
  if (scope.contains(value))
    return h(scope.lookup(value));
  Operation *op = value.getDefiningOp();
  for (Value operand : op->getOperands())
    evaluate(h, operand, scope);
  Operation *copy = h.clone(*op, scope);
  if (std::optional<Values> lowered = lowerIndexOp(h, copy)) {
    scope.map(value, lowered->front());
    copy->erase();
  }
  return h(scope.lookup(value));
}

std::optional<Matrix> Matrix::find(const Contraction &c, Value offset,
                                   ArrayRef<Value> indices) {
  Matrix matrix{offset};
  for (Value index : indices) {
    Stride stride = index ? c.getStride(offset, index) : Stride();
    if (stride.kind != Stride::Kind::Exact || stride.constant < 0 ||
        !llvm::all_of(
            stride.factors,
            [&](Value factor) { return isFromHost(factor, c.kernel); }))
      return std::nullopt;
    matrix.strides.push_back(stride);
  }
  return matrix;
}

Int Matrix::suits(Emitter &e, Value height, Value width) const {
  Int down = strides[0].emitMagnitude(e);
  Int across = strides[1].emitMagnitude(e);
  Int isByRows = across.eq(1) & (down >= width);
  Int isByColumns = down.eq(1) & (across >= height);
  return (isByRows | isByColumns) & (down.max(across) <= INT32_MAX);
}

std::optional<Product> Product::find(KernelOp kernel) {
  std::optional<Contraction> found = Contraction::find(kernel);
  if (!found || !found->productType || found->outer || found->inner ||
      findSplit(found->fold.getReader()) ||
      !llvm::all_of(found->fold.getInit(),
                    [](Value init) {
                      auto extended = init.getDefiningOp<arith::ExtFOp>();
                      return matchPattern(extended ? extended.getIn() : init,
                                          m_AnyZeroFloat());
                    }) ||
      found->all.indices.size() > 3 || holds<GuardOp, UpdateOp>(kernel))
    return std::nullopt;
  Product p{*found};
  const Contraction &c = p.c;
  Value row = c.sides[0].indices.back();
  Value column = c.sides[1].indices.back();
  Value position = Contraction::getInnermost(c.fold).first;
  p.extents = {c.sides[0].extents.back(), c.sides[1].extents.back(),
               c.getDepth()};
  Value batch;
  for (auto [index, extent] : llvm::zip(c.all.indices, c.all.extents))
    if (index != row && index != column) {
      batch = index;
      p.extents.push_back(extent);
    }

  for (auto [read, side] : llvm::zip(p.reads, c.sides))
    read = side.operands[0].getDefiningOp<ReadOp>();
  if (!p.reads[0] || !p.reads[1] ||
      p.reads[0].getType() != p.reads[1].getType() ||
      c.productType.isF64() != p.reads[0].getType().isF64())
    return std::nullopt;
  p.result = c.fold.getResult(0);
  if (p.result.hasOneUse())
    if (auto rounded = dyn_cast<arith::TruncFOp>(*p.result.user_begin());
        rounded && rounded.getType() == p.reads[0].getType() &&
        rounded->getParentOp() == kernel)
      p.result = rounded;
  if (kernel.getNumResults() == 1)
    p.write = getOnlyWrite(kernel.getOuts()[0]);
  if (p.write &&
      (p.write.getValue() != p.result || p.write->getParentOp() != kernel))
    p.write = nullptr;

  for (auto [offset, down, across] :
       {std::tuple<Value, Value, Value>(p.reads[0].getOffset(), row, position),
        {p.reads[1].getOffset(), position, column},
        {p.write ? Value(p.write.getOffset()) : Value(kernel.getIndices()[0]),
         row, column}}) {
    std::optional<Matrix> matrix =
        Matrix::find(c, offset, {down, across, batch});
    if (!matrix || !isArithmetic(offset, kernel))
      return std::nullopt;
    p.matrices.push_back(*matrix);
  }
  return p;
}

void Library::match(Planner &p) {
  std::optional<Product> product = Product::find(p.kernel);
  if (!product || p.tuning[kWork] == 0)
    return;
  ArrayRef<Value> extents = product->extents;
  Int suits =
      p(extents[2]) >=
      (product->write ? kShortestSide / 2
                      : getShortestBeforeMap(product->reads[0].getType()));
  suits = suits & (p(extents[0]).min(extents[1]) >= kShortestSide);
  suits = suits &
          (p.rows / 1024 >= p.index(p.tuning[kWork]) / p(extents[2]).max(1));
  for (Value extent : extents)
    suits = suits & (p(extent) <= INT32_MAX) & (p(extent) > 0);
  suits = suits & product->matrices[0].suits(p, extents[0], extents[2]);
  suits = suits & product->matrices[1].suits(p, extents[2], extents[1]);
  suits = suits & product->matrices[2].suits(p, extents[0], extents[1]);
  // Asking loads the library, which takes long.
  Value hasBlas = p.choose(
      suits, [&] { return Values{p.query(DeviceLimit::HasBlas).ne(0)}; },
      p.boolean(false))[0];

  int width = static_cast<int>(kVectorBytes /
                               getStorageSize(product->result.getType()));
  p.offer(Library({.threads = 256, .width = width}), suits & hasBlas);
}

/// The kernel's body, with a read of `products` for the fold.
static void mapProducts(Gpu &g, Frame &frame, const Product &product) {
  IRMapping copies;
  OwningOpRef<KernelOp> copy = cast<KernelOp>(frame.kernel->clone(copies));
  Operation *fold = copies.lookup(product.c.fold.getOperation());
  Value result = copies.lookup(product.result);
  Value products =
      g.view(frame.extras[0],
             RankedTensorType::get(ShapedType::kDynamic, result.getType()));
  ArrayEmitter e(fold);
  result.replaceAllUsesWith(e.read(products, copy->getIndices()[0])[0]);
  if (result.getDefiningOp() != fold)
    result.getDefiningOp()->erase();
  fold->erase();

  frame.scope.map(products, products);
  for (auto [own, original] :
       llvm::zip(copy->getOuts(), frame.kernel.getOuts()))
    frame.scope.map(Value(own), frame.lookup(original));
  Lanes block{g.getThread(), g.i32(g.tiling.threads), g.tiling.runs,
              g.tiling.width};
  Batch(g, block, g.getBlockNumber() * g.tiling.getTileSize(), frame.rows)
      .apply(copy->getBody(), frame.scope, g.boolean(true));
}

void Library::launch(Host &h, Gpu &g, const KernelInterface &interface) const {
  Product product = *Product::find(interface.kernel);
  KernelOp kernel = interface.kernel;
  IRMapping origin;
  for (Value value : getInputs(kernel))
    origin.map(value, value);
  for (Value index : join(kernel.getIndices(), product.c.all.indices,
                          Contraction::getInnermost(product.c.fold).first))
    origin.map(index, Value(h.index(0)));

  auto multiply = [&](Value results) {
    Type operand = product.reads[0].getType();
    std::array types{operand, operand, product.result.getType()};
    std::array arrays{h.getData(product.reads[0].getArray()),
                      h.getData(product.reads[1].getArray()), results};
    Values slots = product.extents;
    slots.resize(4, h.index(1));
    for (auto [matrix, type, array] :
         llvm::zip(product.matrices, types, arrays)) {
      slots.push_back(
          h.advance(array, type, evaluate(h, matrix.offset, origin)));
      slots.push_back(h.i64(static_cast<int64_t>(getRuntimeElement(type))));
      for (const Stride &stride : matrix.strides)
        slots.push_back(stride.emitMagnitude(h));
    }
    static_assert(sizeof(rt::MatrixProduct) == (4 + 3 * 5) * sizeof(rt::Slot));
    h.callOrReturn("multiply", h.getI32Type(), h.storeSlots(slots));
  };
  if (product.write) {
    multiply(interface.getSlots({})[0]);
  } else {
    Int rows = h(interface.getRows());
    h.withScratch(
        rows * getStorageSize(product.result.getType()), h.index(0),
        [&](Value products) {
          multiply(products);
          g.launch(h, interface, rows.ceilDiv(tiling.getTileSize()), products,
                   [&](Frame &frame) { mapProducts(g, frame, product); });
        });
  }
}

const Skeleton accel::kLibrary = Skeleton::of<Library>("library");
