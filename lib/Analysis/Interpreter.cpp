//===- Interpreter.cpp - Runs scalar code while compiling -----------------===//

#include "AccDialect/Analysis/Interpreter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::accel;
using Tuple = Interpreter::Tuple;

/// How far back a value is followed before the oracle stands in for it.
constexpr int kMaxDepth = 24;
constexpr int64_t kMaxStepsInRun = 200'000;

Type Interpreter::getHeldType(Type type) {
  return isa<FloatType>(type) ? Float64Type::get(type.getContext()) : type;
}

/// Rounds a float to `type`, and leaves an integer as it is.
static Attribute convert(Attribute number, Type type) {
  auto real = dyn_cast<FloatAttr>(number);
  return real ? FloatAttr::get(type, real.getValueAsDouble()) : number;
}

static Attribute hold(Attribute number) {
  return convert(number, Float64Type::get(number.getContext()));
}

static APInt getBits(Attribute number) {
  return cast<IntegerAttr>(number).getValue();
}

static bool isTrue(Attribute flag) { return !getBits(flag).isZero(); }

void Interpreter::restart() {
  scalars.clear();
  elements.clear();
  origins.clear();
  answers.clear();
  stepsBeforeRun = steps;
  isLost = false;
}

//===----------------------------------------------------------------------===//
// Values from outside a function
//===----------------------------------------------------------------------===//

Attribute Interpreter::getScalar(Value scalar) {
  if (Attribute known = scalars.lookup(scalar))
    return known;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = scalar.getDefiningOp();
  bool isPlain = op && depth < kMaxDepth && op->getNumRegions() == 0 &&
                 llvm::all_of(op->getResultTypes(), isElementType) &&
                 (isa<accel::IndexOp, LinearIndexOp, tensor::DimOp>(op) ||
                  llvm::all_of(op->getOperandTypes(), isElementType));
  if (isPlain || matchPattern(scalar, m_Constant()))
    execute(op);
  else
    scalars[scalar] = oracle.getNumber(scalar.getType());
  return scalars[scalar];
}

Tuple Interpreter::getScalars(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) {
    return isElementType(value.getType()) ? getScalar(value) : Attribute();
  });
}

Attribute Interpreter::getElement(Value array, int64_t position) {
  if (Attribute known = elements.lookup({array, position}))
    return known;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = array.getDefiningOp();
  Tuple tuple = op && depth < kMaxDepth ? produce(op, position) : Tuple();
  if (tuple.empty())
    return elements[{array, position}] =
               oracle.getNumber(getArrayType(array).getElementType());
  for (auto [result, field] : llvm::zip_equal(op->getResults(), tuple))
    elements[{result, position}] = field;
  return elements[{array, position}];
}

/// An element of an op's results, or nothing if it could be anything.
Tuple Interpreter::produce(Operation *op, int64_t position) {
  auto read = [&](ValueRange arrays) -> Tuple {
    return llvm::map_to_vector(
        arrays, [&](Value array) { return getElement(array, position); });
  };
  return llvm::TypeSwitch<Operation *, Tuple>(op)
      .Case<MapOp, ZipWithOp>(
          [&](auto map) { return call(map.getBody(), read(map.getArrays())); })
      .Case<BackpermuteOp, ReplicateOp, SliceOp, ReshapeOp, TransposeOp,
            BroadcastOp, ComputeOp>(
          [&](auto each) { return read(each.getArrays()); })
      .Case<tensor::CastOp, tensor::ExtractSliceOp>(
          [&](auto each) { return read(each.getSource()); })
      .Case([&](tensor::ConcatOp concat) {
        uint64_t part = static_cast<uint64_t>(position) % op->getNumOperands();
        return read(concat.getInputs()[part]);
      })
      .Case([&](GenerateOp generate) {
        SmallVector<int64_t> &origin = origins[op];
        while (origin.size() < generate.getList().size())
          origin.push_back(oracle.getOrigin());
        Builder builder(op);
        Tuple index;
        for (int64_t start : origin)
          index.push_back(builder.getIndexAttr(start + position));
        return call(generate.getBody(), index);
      })
      .Case([&](arith::ConstantOp constant) -> Tuple {
        auto table = dyn_cast<DenseElementsAttr>(constant.getValue());
        if (!table || !table.isSplat())
          return {};
        return {hold(table.getSplatValue<Attribute>())};
      })
      .Default(Tuple());
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

Tuple Interpreter::call(Region &function, ArrayRef<Attribute> arguments) {
  for (auto [argument, value] : llvm::zip(function.getArguments(), arguments))
    scalars[argument] = value;
  for (Operation &op : function.front().without_terminator())
    execute(&op);
  isLost |= ++steps - stepsBeforeRun > kMaxStepsInRun;
  return getScalars(getYielded(function));
}

void Interpreter::execute(Operation *op) {
  ++steps;
  bool isScalar = llvm::all_of(op->getResultTypes(), isElementType);
  if (!isScalar || op->getNumResults() == 0)
    return;
  Tuple results =
      isLost ? fail(op) : evaluate(op, getScalars(op->getOperands()));
  for (auto [result, value] : llvm::zip_equal(op->getResults(), results))
    scalars[result] = value;
}

Tuple Interpreter::fail(Operation *op) {
  isLost = true;
  return llvm::map_to_vector(op->getResultTypes(), [&](Type type) -> Attribute {
    return Builder(op).getZeroAttr(getHeldType(type));
  });
}

Tuple Interpreter::evaluate(Operation *op, Tuple operands) {
  Builder builder(op);
  auto real = [&](unsigned operand) {
    return cast<FloatAttr>(operands[operand]).getValueAsDouble();
  };
  auto give = [&](double x) { return Tuple{builder.getF64FloatAttr(x)}; };
  return llvm::TypeSwitch<Operation *, Tuple>(op)
      .Case([&](arith::ConstantOp constant) {
        return Tuple{hold(constant.getValue())};
      })
      .Case([&](scf::IfOp) {
        return call(op->getRegion(isTrue(operands[0]) ? 0 : 1), {});
      })
      .Case([&](GuardOp guard) {
        return isTrue(operands[0]) ? call(guard.getBody(), {}) : fail(op);
      })
      .Case([&](scf::ForOp loop) {
        Tuple state(ArrayRef(operands).drop_front(3));
        APInt end = getBits(operands[1]);
        for (APInt turn = getBits(operands[0]);
             !isLost && (loop.getUnsignedCmp() ? turn.ult(end) : turn.slt(end));
             turn += getBits(operands[2])) {
          state.insert(state.begin(),
                       IntegerAttr::get(loop.getStep().getType(), turn));
          state = call(loop.getRegion(), state);
        }
        return state;
      })
      .Case([&](scf::WhileOp loop) {
        for (Tuple state = operands;; state = call(loop.getAfter(), state)) {
          state = call(loop.getBefore(), state);
          bool goesOn = isTrue(state.front());
          state.erase(state.begin());
          if (isLost || !goesOn)
            return state;
        }
      })
      .Case<accel::IndexOp, LinearIndexOp>([&](auto read) {
        // Any position will do, if different indices seldom share one.
        uint64_t position = 0;
        const auto *next = operands.begin() + 1;
        for (int64_t entry : read.getList())
          position = position * 1021 + (ShapedType::isDynamic(entry)
                                            ? getBits(*next++).getZExtValue()
                                            : entry);
        return Tuple{
            getElement(read.getArray(), static_cast<int32_t>(position))};
      })
      .Case<tensor::DimOp, BroadcastExtentOp>(
          [&](auto) { return Tuple{builder.getIndexAttr(oracle.getExtent())}; })
      .Case([&](func::CallOp foreign) {
        operands.push_back(foreign.getCalleeAttr());
        Tuple &answer = answers[builder.getArrayAttr(operands)];
        if (answer.empty())
          for (Type type : op->getResultTypes())
            answer.push_back(oracle.getNumber(type));
        return answer;
      })
      .Case([&](arith::ExtFOp) { return operands; })
      .Case([&](arith::TruncFOp narrow) {
        if (narrow.getType().getIntOrFloatBitWidth() >= exactWidth)
          return operands;
        return Tuple{hold(convert(operands[0], narrow.getType()))};
      })
      // These have no folder.
      .Case([&](math::CbrtOp) { return give(std::cbrt(real(0))); })
      .Case([&](math::RsqrtOp) { return give(1 / std::sqrt(real(0))); })
      .Case([&](math::FmaOp) {
        return give(std::fma(real(0), real(1), real(2)));
      })
      .Default([&](Operation *) { return fold(op, std::move(operands)); });
}

Tuple Interpreter::fold(Operation *op, Tuple operands) {
  if (op->getNumRegions() > 0 || llvm::is_contained(operands, Attribute()))
    return fail(op);
  // Only the bits of a float's own type mean anything.
  bool keepsTypes = isa<arith::BitcastOp>(op);
  auto getType = [&](Value value) {
    return keepsTypes ? value.getType() : getHeldType(value.getType());
  };
  Operation *&copy = copies[op];
  if (!copy) {
    copy = op->clone();
    scratch.push_back(copy);
    for (OpOperand &use : copy->getOpOperands())
      use.set(scratch.addArgument(getType(use.get()), op->getLoc()));
    for (Value result : copy->getResults())
      result.setType(getType(result));
  }
  if (keepsTypes)
    operands[0] = convert(operands[0], op->getOperand(0).getType());

  SmallVector<OpFoldResult, 2> folded;
  if (failed(copy->fold(operands, folded)) || folded.empty()) {
    // A function is not folded outside its domain.
    if (isa<math::MathDialect>(op->getDialect()) &&
        isa<FloatType>(op->getResultTypes()[0]))
      return Tuple(op->getNumResults(), Builder(op).getF64FloatAttr(NAN));
    return fail(op);
  }
  Tuple results;
  for (OpFoldResult each : folded) {
    Attribute result = dyn_cast<Attribute>(each);
    for (OpOperand &use : copy->getOpOperands())
      if (use.get() == dyn_cast<Value>(each))
        result = operands[use.getOperandNumber()];
    if (!isa_and_present<IntegerAttr, FloatAttr>(result))
      return fail(op);
    results.push_back(keepsTypes ? hold(result) : result);
  }
  return results;
}
