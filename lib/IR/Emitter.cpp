//===- Emitter.cpp - Scalar code that reads like a kernel -----------------===//

#include "AccDialect/IR/Emitter.h"

#include "AccDialect/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::accel;
using Predicate = arith::CmpIPredicate;

unsigned accel::getBitWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

Value Int::Operand::get(Emitter &emitter, Type type) const {
  return value ? value : emitter.constant(type, literal);
}

template <typename Op, typename... Attributes>
Int Int::apply(Operand rhs, Attributes... attributes) const {
  Value other = rhs.get(*emitter, getType());
  return {*emitter,
          emitter->createOrFold<Op>(attributes..., Value(*this), other)};
}

// clang-format off
Int Int::operator+(Operand rhs) const { return apply<arith::AddIOp>(rhs); }
Int Int::operator-(Operand rhs) const { return apply<arith::SubIOp>(rhs); }
Int Int::operator*(Operand rhs) const { return apply<arith::MulIOp>(rhs); }
Int Int::operator/(Operand rhs) const { return apply<arith::DivUIOp>(rhs); }
Int Int::operator%(Operand rhs) const { return apply<arith::RemUIOp>(rhs); }
Int Int::operator&(Operand rhs) const { return apply<arith::AndIOp>(rhs); }
Int Int::operator|(Operand rhs) const { return apply<arith::OrIOp>(rhs); }
Int Int::operator^(Operand rhs) const { return apply<arith::XOrIOp>(rhs); }
Int Int::operator<<(Operand rhs) const { return apply<arith::ShLIOp>(rhs); }
Int Int::operator>>(Operand rhs) const { return apply<arith::ShRUIOp>(rhs); }
Int Int::min(Operand rhs) const { return apply<arith::MinSIOp>(rhs); }
Int Int::max(Operand rhs) const { return apply<arith::MaxSIOp>(rhs); }

Int Int::operator<(Operand rhs) const { return apply<arith::CmpIOp>(rhs, Predicate::slt); }
Int Int::operator<=(Operand rhs) const { return apply<arith::CmpIOp>(rhs, Predicate::sle); }
Int Int::operator>(Operand rhs) const { return apply<arith::CmpIOp>(rhs, Predicate::sgt); }
Int Int::operator>=(Operand rhs) const { return apply<arith::CmpIOp>(rhs, Predicate::sge); }
Int Int::eq(Operand rhs) const { return apply<arith::CmpIOp>(rhs, Predicate::eq); }
Int Int::ne(Operand rhs) const { return apply<arith::CmpIOp>(rhs, Predicate::ne); }
Int Int::below(Operand bound) const { return apply<arith::CmpIOp>(bound, Predicate::ult); }
// clang-format on

Int Int::ceilLog2() const {
  Value zeros = emitter->createOrFold<math::CountLeadingZerosOp>(*this - 1);
  return emitter->constant(getType(), getBitWidth(getType())) - zeros;
}

Int Int::countOnes() const {
  return {*emitter, emitter->createOrFold<math::CtPopOp>(*this)};
}

Int Int::countTrailingZeros() const {
  return {*emitter, emitter->createOrFold<math::CountTrailingZerosOp>(*this)};
}

template <typename IndexCast, typename Extend>
static Value convert(Emitter &e, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (type.isIndex())
    return e.createOrFold<IndexCast>(type, value);
  // Upstream cancels a cast from index and back even if it narrows, so narrow
  // in a step of its own.
  if (value.getType().isIndex())
    return convert<IndexCast, Extend>(
        e, e.createOrFold<IndexCast>(e.getI64Type(), value), type);
  if (getBitWidth(type) < getBitWidth(value.getType()))
    return e.createOrFold<arith::TruncIOp>(type, value);
  return e.createOrFold<Extend>(type, value);
}

Int Int::to(Type type) const {
  return {*emitter,
          convert<arith::IndexCastUIOp, arith::ExtUIOp>(*emitter, *this, type)};
}

Int Int::toSigned(Type type) const {
  return {*emitter,
          convert<arith::IndexCastOp, arith::ExtSIOp>(*emitter, *this, type)};
}

Int Int::toIndex() const { return to(emitter->getIndexType()); }
Int Int::toI32() const { return to(emitter->getI32Type()); }
Int Int::toI64() const { return to(emitter->getI64Type()); }

Int Int::select(Value ifTrue, Operand ifFalse) const {
  Value other = ifFalse.get(*emitter, ifTrue.getType());
  return {*emitter,
          emitter->createOrFold<arith::SelectOp>(*this, ifTrue, other)};
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Int Emitter::constant(Type type, int64_t value) {
  APInt bits = APInt(64, value, /*isSigned=*/true).trunc(getBitWidth(type));
  return {*this, arith::ConstantOp::create(*this, getIntegerAttr(type, bits))};
}

Value Emitter::real(Type type, double value) {
  return arith::ConstantOp::create(*this, getFloatAttr(type, value));
}

Value Emitter::zero(Type type) {
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Values Emitter::zeros(TypeRange types) {
  return llvm::map_to_vector(types, [&](Type type) { return zero(type); });
}

Int Emitter::product(ValueRange factors) {
  Int result = index(1);
  for (Value factor : factors)
    result = result * factor;
  return result;
}

Int Emitter::toBits(Value scalar) {
  Type bits = getIntegerType(getBitWidth(scalar.getType()));
  if (isa<FloatType>(scalar.getType()))
    return {*this, createOrFold<arith::BitcastOp>(bits, scalar)};
  return Int(*this, scalar).to(bits);
}

Value Emitter::fromBits(Value bits, Type type) {
  if (!isa<FloatType>(type))
    return Int(*this, bits).to(type);
  Value exact = Int(*this, bits).to(getIntegerType(getBitWidth(type)));
  return createOrFold<arith::BitcastOp>(type, exact);
}

Values Emitter::select(Value condition, ValueRange ifTrue, ValueRange ifFalse) {
  Values results;
  for (auto [a, b] : llvm::zip_equal(ifTrue, ifFalse))
    results.push_back(createOrFold<arith::SelectOp>(condition, a, b));
  return results;
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

/// Fills an empty region of an op that is already in place, so that the body
/// can see what encloses it. Returns the types of what the body returns.
template <typename Terminator>
static TypeRange fill(Emitter &e, Region &region, TypeRange arguments,
                      function_ref<Values(ValueRange)> body) {
  OpBuilder::InsertionGuard restore(e);
  Block *block =
      e.createBlock(&region, {}, arguments,
                    SmallVector<Location>(arguments.size(), e.getLoc()));
  Values results = body(block->getArguments());
  return Terminator::create(e, TypeRange(), results)->getOperandTypes();
}

static scf::IfOp createEmptyIf(Emitter &e, TypeRange types, Value condition) {
  return scf::IfOp::create(e, types, condition, /*addThenBlock=*/false,
                           /*addElseBlock=*/false);
}

void Emitter::when(Value condition, function_ref<void()> body) {
  if (matchPattern(condition, m_One()))
    return body();
  if (matchPattern(condition, m_Zero()))
    return;
  scf::IfOp op = createEmptyIf(*this, {}, condition);
  fill<scf::YieldOp>(*this, op.getThenRegion(), {}, [&](ValueRange) {
    body();
    return Values();
  });
}

Values Emitter::choose(Value condition, function_ref<Values()> ifTrue,
                       function_ref<Values()> ifFalse) {
  if (matchPattern(condition, m_One()))
    return ifTrue();
  if (matchPattern(condition, m_Zero()))
    return ifFalse();
  // The result types are only known once a branch is there.
  scf::IfOp draft = createEmptyIf(*this, {}, condition);
  TypeRange types = fill<scf::YieldOp>(*this, draft.getThenRegion(), {},
                                       [&](ValueRange) { return ifTrue(); });
  scf::IfOp op = createEmptyIf(*this, types, condition);
  op.getThenRegion().takeBody(draft.getThenRegion());
  draft.erase();
  fill<scf::YieldOp>(*this, op.getElseRegion(), {},
                     [&](ValueRange) { return ifFalse(); });
  return op.getResults();
}

Values Emitter::choose(Value condition, function_ref<Values()> body,
                       ValueRange otherwise) {
  return choose(condition, body, [&] { return Values(otherwise); });
}

Values Emitter::loop(Value begin, Value end, Int::Operand step,
                     ValueRange state,
                     function_ref<Values(Int, ValueRange)> body) {
  auto op = scf::ForOp::create(*this, begin, end,
                               step.get(*this, begin.getType()), state);
  SmallVector<Type> arguments(op.getBody()->getArgumentTypes());
  op.getBody()->erase();
  fill<scf::YieldOp>(*this, op.getRegion(), arguments, [&](ValueRange given) {
    return body({*this, given[0]}, given.drop_front());
  });
  return op.getResults();
}

void Emitter::loop(Value begin, Value end, Int::Operand step,
                   function_ref<void(Int)> body) {
  loop(begin, end, step, {}, [&](Int counter, ValueRange) {
    body(counter);
    return Values();
  });
}

static Values createWhile(Emitter &e, ValueRange state,
                          function_ref<Values(ValueRange)> before,
                          function_ref<Values(ValueRange)> after) {
  TypeRange types = state.getTypes();
  auto op = scf::WhileOp::create(e, types, state);
  fill<scf::ConditionOp>(e, op.getBefore(), types, before);
  fill<scf::YieldOp>(e, op.getAfter(), types, after);
  return op.getResults();
}

Values Emitter::repeat(ValueRange state,
                       function_ref<Value(ValueRange)> condition,
                       function_ref<Values(ValueRange)> body) {
  return createWhile(
      *this, state,
      [&](ValueRange current) { return join(condition(current), current); },
      body);
}

Values Emitter::repeat(ValueRange state,
                       function_ref<Values(ValueRange)> body) {
  return createWhile(*this, state, body,
                     [](ValueRange current) { return Values(current); });
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

Values Emitter::apply(Region &function, ValueRange arguments, IRMapping scope) {
  scope.map(function.getArguments(), arguments);
  for (Operation &op : function.front().without_terminator())
    clone(op, scope);
  return llvm::map_to_vector(getYielded(function), [&](Value value) {
    return scope.lookupOrDefault(value);
  });
}

void Emitter::define(Region &function, TypeRange arguments,
                     function_ref<Values(ValueRange)> body) {
  fill<YieldOp>(*this, function, arguments, body);
}
