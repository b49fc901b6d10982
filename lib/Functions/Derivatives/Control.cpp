//===- Control.cpp - Derivatives of branches and loops --------------------===//
//
// A loop of n turns goes back in stretches of about the root of n. A first run
// keeps the state at the start of each stretch, and each stretch then runs
// again to keep that of each of its turns. Only what the derivative of a turn
// needs is kept. A scalar function has nowhere to keep anything, so there each
// turn's state is computed from the start.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

#include "AccDialect/IR/Marks.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

void Reverser::pullBranch(Operation *op, ValueRange seeds) {
  std::array<Draft, 2> drafts{Draft(e), Draft(e)};
  std::array<Pulled, 2> sides;
  SetVector<Value> takers;
  for (auto [source, draft, side] :
       llvm::zip(op->getRegions(), drafts, sides)) {
    OpBuilder::InsertionGuard restore(e);
    e.createBlock(&draft.get());
    side = pull(source, {.seeds = seeds});
    takers.insert_range(side.captured.keys());
  }
  if (takers.empty() && sides[0].deposits.empty() &&
      sides[1].deposits.empty() && setting.handles.empty())
    return;

  auto finish = [&](size_t own) {
    if (!drafts[own].get().empty())
      e.getInsertionBlock()->getOperations().splice(
          e.getInsertionPoint(), drafts[own].get().front().getOperations());
    Values results;
    for (Value taker : takers) {
      Value share = sides[own].captured.lookup(taker);
      results.push_back(e.loosen(share ? share : getZero(primal(taker))));
    }
    for (auto [number, side] : llvm::enumerate(sides))
      for (const Deposit &deposit : side.deposits) {
        Values made =
            join(deposit.condition ? deposit.condition : e.boolean(true),
                 deposit.value, deposit.indices);
        results.append(number == own ? made
                                     : e.zeros(ValueRange(made).getTypes()));
      }
    return results;
  };
  Values results = e.choose(
      primal(op->getOperand(0)), [&] { return finish(0); },
      [&] { return finish(1); });
  const Value *next = results.begin();
  for (Value taker : takers)
    add(taker, *next++);
  for (const Pulled &side : sides)
    for (const Deposit &deposit : side.deposits) {
      const Value *end = next + 2 + deposit.indices.size();
      deposits.push_back(
          {deposit.array, next[0], Values(next + 2, end), next[1]});
      next = end;
    }
}

LogicalResult accel::checkInputs(CustomVjpOp op,
                                 function_ref<bool(Value)> varies) {
  SetVector<Value> needed(llvm::from_range, op.getOutputs());
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (!varies(value) || llvm::is_contained(op.getInputs(), value))
      continue;
    if (!value.getDefiningOp() || value.getParentBlock() != op->getBlock())
      return emitError(
          op.getLoc(),
          "a function with a custom_vjp cannot be differentiated by a "
          "value that it captures; pass that as an argument");
    needed.insert_range(getSources(value.getDefiningOp()));
  }
  return success();
}

void Reverser::pullCustom(CustomVjpOp op, ValueRange seeds) {
  if (failed(checkInputs(op, [&](Value value) { return varies(value); })))
    *setting.hasFailed = true;
  Values given;
  for (auto [seed, output] : llvm::zip(seeds, op.getOutputs()))
    given.push_back(
        e.recast(seed ? seed : getZero(primal(output)), output.getType()));
  Values shares = apply(op.getBody(), given);
  checkSeeds(e, shares, primals(op.getInputs()));
  for (auto [input, share] : llvm::zip(op.getInputs(), shares))
    add(input, share);
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

void Reverser::pullWhile(scf::WhileOp op, ValueRange seeds) {
  Values counted =
      e.repeat(join(e.index(0), primals(op.getInits())), [&](ValueRange state) {
        Values tested = apply(op.getBefore(), state.drop_front());
        auto turn = [&] {
          return join(e(state[0]) + 1,
                      apply(op.getAfter(), ArrayRef(tested).drop_front()));
        };
        return join(tested[0], e.choose(tested[0], turn, state));
      });
  pullThrough(seeds, [&] {
    auto test = [&](ValueRange state) {
      return Values(ArrayRef(e.apply(op.getBefore(), state)).drop_front());
    };
    return test(e.loop(e.index(0), counted[0], 1, op.getInits(),
                       [&](Int, ValueRange state) {
                         return e.apply(op.getAfter(), test(state));
                       }));
  });
}

/// Which of a function's arguments some of its values and its checks need, for
/// more than their extents.
static BitVector findNeeded(Region &function, ValueRange roots) {
  SetVector<std::pair<Value, int>> needed;
  enum : uint8_t { kExtents, kElements };
  auto need = [&](const auto &values, bool onlyExtents) {
    for (Value value : values)
      needed.insert(
          {value, onlyExtents && isArray(value) ? kExtents : kElements});
  };
  need(roots, false);
  for (Operation &op : function.getOps())
    if (holds<AssertOp>(&op))
      need(getSources(&op), false);
  BitVector arguments(function.getNumArguments());
  for (size_t next = 0; next < needed.size();) {
    auto [value, what] = needed[next++];
    Operation *op = value.getDefiningOp();
    if (value.getParentRegion() != &function)
      continue;
    if (!op && what == kElements)
      arguments.set(cast<BlockArgument>(value).getArgNumber());
    bool hasPlainExtents = op && (isa<ExtentsOpInterface>(op) ||
                                  isa<tensor::TensorDialect>(op->getDialect()));
    if (hasPlainExtents && (what == kExtents || isa<tensor::DimOp>(op)))
      need(llvm::make_filter_range(
               op->getOperands(),
               [](Value each) { return isArray(each) || !isFloat(each); }),
           true);
    else if (op)
      need(getSources(op), false);
  }
  return arguments;
}

class Reverser::Loop {
public:
  Loop(Reverser &r, scf::ForOp op, ValueRange seeds);
  void pull();

private:
  Int getCounter(Int turn) const {
    return e(r.primal(op.getLowerBound())) +
           turn.toSigned(op.getStep().getType()) * r.primal(op.getStep());
  }
  void requireSteadyExtents();
  void defineTurn();
  Values goBack(Int begin, Int end, ValueRange cotangents,
                function_ref<Values(Int)> recall);
  /// Runs the turns [begin, end) for the live carries.
  Values advance(Int begin, Int end, ValueRange state);
  /// Stacks some carries before each of `count` steps.
  Values record(Int count, ValueRange state, const BitVector &kept,
                function_ref<Values(Int, ValueRange)> step);
  Values recall(ValueRange stacks, Int position, const BitVector &kept);

  Reverser &r;
  ArrayBuilder &e;
  mutable scf::ForOp op;
  Values inits;
  /// What gets a cotangent: the carried floats, and then some captured values.
  Values takers;
  Values cotangents;
  /// From the counter, the carries and the cotangents to the earlier
  /// cotangents.
  Draft draft{e};
  Region &turn = draft.get();
  /// The carries that it needs, and those with all that they depend on.
  BitVector needed, live;
};

Reverser::Loop::Loop(Reverser &r, scf::ForOp op, ValueRange seeds)
    : r(r), e(r.e), op(op), inits(r.primals(op.getInitArgs())) {
  for (auto [init, result, seed] :
       llvm::zip(op.getInitArgs(), op.getResults(), seeds))
    if (isFloat(init)) {
      takers.push_back(init);
      cotangents.push_back(e.loosen(seed ? seed : r.getZero(r.primal(result))));
    }
  for (Value value : getCaptures(op.getRegion()))
    if (r.varies(value) && !(r.setting.isScalar && isArray(value))) {
      takers.push_back(value);
      cotangents.push_back(r.getZero(r.primal(value)));
    }
}

void Reverser::Loop::defineTurn() {
  size_t count = op.getBody()->getNumArguments();
  Values arguments = join(op.getBody()->getArguments(), cotangents);
  e.define(turn, ValueRange(arguments).getTypes(), [&](ValueRange given) {
    Call call{given.take_front(count), {false}};
    size_t next = count;
    for (Value init : inits) {
      call.varies.push_back(isFloat(init));
      call.seeds.push_back(isFloat(init) ? given[next++] : Value());
    }
    for (; next < given.size(); ++next)
      call.totals[takers[next - count]] = given[next];
    Pulled pulled = r.pull(op.getRegion(), call);
    Values earlier;
    for (auto [state, share] : llvm::zip(call.arguments, pulled.arguments))
      if (isFloat(state))
        earlier.push_back(e.loosen(share ? share : r.getZero(state)));
    for (Value value : call.totals.keys())
      earlier.push_back(e.loosen(pulled.captured.lookup(value)));
    return earlier;
  });

  auto dropCounter = [&](BitVector arguments) {
    arguments >>= 1;
    arguments.resize(inits.size());
    return arguments;
  };
  needed = dropCounter(findNeeded(turn, getYielded(turn)));
  if (!r.setting.handles.empty())
    needed.set();
  for (BitVector wanted = needed;
       live.size() != wanted.size() || live != wanted;) {
    live = wanted;
    auto roots = llvm::map_to_vector(live.set_bits(), [&](unsigned carry) {
      return op.getYieldedValues()[carry];
    });
    wanted |= dropCounter(findNeeded(op.getRegion(), roots));
  }
}

Values Reverser::Loop::goBack(Int begin, Int end, ValueRange later,
                              function_ref<Values(Int)> recall) {
  return e.loop(begin, end, 1, later, [&](Int done, ValueRange now) {
    Int number = end - 1 - (done - begin);
    return e.apply(turn, join(getCounter(number), recall(number), now));
  });
}

/// The other carries keep their first values, which have the right extents.
Values Reverser::Loop::advance(Int begin, Int end, ValueRange state) {
  auto pack = [&](ValueRange all) -> Values {
    return llvm::map_to_vector(live.set_bits(),
                               [&](unsigned carry) { return all[carry]; });
  };
  auto unpack = [&](ValueRange some) {
    Values all = inits;
    for (auto [carry, value] : llvm::zip(live.set_bits(), some))
      all[carry] = value;
    return all;
  };
  return unpack(
      e.loop(begin, end, 1, pack(state), [&](Int number, ValueRange now) {
        return pack(
            r.apply(op.getRegion(), join(getCounter(number), unpack(now))));
      }));
}

Values Reverser::Loop::record(Int count, ValueRange state,
                              const BitVector &kept,
                              function_ref<Values(Int, ValueRange)> step) {
  Values stacks;
  Location place = e.getLoc();
  e.setLoc(NameLoc::get(e.getStringAttr(kStatesMark), place));
  for (unsigned carry : kept.set_bits()) {
    stacks.push_back(e.makeStack(count, inits[carry]));
    stacks.back().getDefiningOp()->setAttr(kBlank, e.getUnitAttr());
  }
  e.setLoc(place);
  Values all = e.loop(
      e.index(0), count, 1, join(state, stacks),
      [&](Int position, ValueRange now) {
        Values pushed = now.drop_front(inits.size());
        for (auto [carry, stack] : llvm::zip(kept.set_bits(), pushed))
          stack = e.push(stack, position, now[carry]);
        return join(step(position, now.take_front(inits.size())), pushed);
      });
  return Values(ArrayRef(all).drop_front(inits.size()));
}

Values Reverser::Loop::recall(ValueRange stacks, Int position,
                              const BitVector &kept) {
  Values state = inits;
  for (auto [carry, stack] : llvm::zip(kept.set_bits(), stacks))
    state[carry] = e.peek(stack, position, inits[carry].getType());
  return state;
}

void Reverser::Loop::requireSteadyExtents() {
  auto copy = r.primal(op.getResult(0)).getDefiningOp<scf::ForOp>();
  ArrayBuilder last(copy.getBody()->getTerminator());
  for (auto [before, after] :
       llvm::zip(copy.getRegionIterArgs(), copy.getYieldedValues()))
    for (auto [old, extent] :
         llvm::zip(last.measure(before), last.measure(after)))
      last.require(last(old).eq(extent),
                   {Fault::Size,
                    "an array must keep its extents in a loop that is "
                    "differentiated, but {0} becomes {1}",
                    {old, extent}});
}

void Reverser::Loop::pull() {
  constexpr int64_t kRoundLength = 4;
  requireSteadyExtents();
  defineTurn();
  Int lower = e(r.primal(op.getLowerBound()));
  Int upper = e(r.primal(op.getUpperBound()));
  Int runs = op.getUnsignedCmp() ? lower.below(upper) : lower < upper;
  Int count = runs.select((upper - lower).toIndex(), 0)
                  .ceilDiv(e(r.primal(op.getStep())).toIndex());
  Int zero = e.index(0);
  if (r.setting.isScalar || needed.none()) {
    cotangents = goBack(zero, count, cotangents, [&](Int number) {
      return needed.none() ? inits : advance(zero, number, inits);
    });
  } else {
    Value root = math::SqrtOp::create(
        e, arith::SIToFPOp::create(e, e.getF64Type(), count.toI64()));
    Int length =
        e(arith::FPToSIOp::create(e, e.getI64Type(), root)).toIndex() + 1;
    // Stencils take several turns in each pass.
    length = (length > kRoundLength)
                 .select(length.ceilDiv(kRoundLength) * kRoundLength, length);
    Int stretches = count.ceilDiv(length);
    // Nothing needs the state after the last stretch.
    Values checkpoints =
        record(stretches, inits, live, [&](Int stretch, ValueRange state) {
          Int begin = stretch * length;
          return advance(
              begin, (stretch + 1 < stretches).select(begin + length, begin),
              state);
        });
    cotangents =
        e.loop(zero, stretches, 1, cotangents, [&](Int done, ValueRange later) {
          Int stretch = stretches - 1 - done;
          Int begin = stretch * length;
          Int end = (begin + length).min(count);
          Values states =
              record(end - begin, recall(checkpoints, stretch, live), needed,
                     [&](Int position, ValueRange state) {
                       Values next =
                           r.apply(op.getRegion(),
                                   join(getCounter(begin + position), state));
                       for (unsigned carry : llvm::seq<unsigned>(next.size()))
                         next[carry] = live[carry] ? next[carry] : state[carry];
                       return next;
                     });
          return goBack(begin, end, later, [&](Int number) {
            return recall(states, number - begin, needed);
          });
        });
  }
  for (auto [taker, cotangent] : llvm::zip(takers, cotangents))
    r.add(taker, cotangent);
}

void Reverser::pullFor(scf::ForOp op, ValueRange seeds) {
  Loop(*this, op, seeds).pull();
}
