//===- Islands.cpp - The acc ops among a host's own -----------------------===//
//
// A function that uses acc, and holds only what acc can compile, is one island.
// In any other, an island starts at an acc op and grows down the block, past
// the host's ops, until the host needs one of its results.
//
//===----------------------------------------------------------------------===//

#include "Islands.h"

#include "Complex.h"

#include "AccDialect/IR/Ops.h"
#include "AccDialect/Transforms/Passes.h"
#include "AccDialect/Transforms/Supported.h"

using namespace mlir;
using namespace mlir::accel;

SmallVector<StringAttr> accel::getCalleeNames(Operation *op) {
  SmallVector<StringAttr> names;
  op->walk([&](Operation *each) {
    if (isa<func::CallOp, ForeignOp, StencilOp>(each))
      each->getAttrDictionary().walk(
          [&](FlatSymbolRefAttr name) { names.push_back(name.getAttr()); });
  });
  return names;
}

static bool isAccOp(Operation *op) {
  return isa_and_present<AccDialect>(op->getDialect());
}

namespace {

/// What an op holds, in its regions and in the functions that it calls.
enum class Contents : uint8_t {
  Neutral, ///< Only upstream ops that acc can compile.
  Acc,     ///< Those, and acc ops.
  Host     ///< Something that acc cannot compile.
};

class Finder {
public:
  explicit Finder(ModuleOp module) : symbols(module) {}

  void search(Operation *op);
  SmallVector<Island> islands;

private:
  void search(Block &block);
  Contents classify(Operation *op, int64_t depth = 0);
  Contents classifyCallee(func::CallOp call, int64_t depth);

  SymbolTable symbols;
  DenseMap<Operation *, Contents> known;
};

} // namespace

Contents Finder::classifyCallee(func::CallOp call, int64_t depth) {
  auto callee = symbols.lookup<func::FuncOp>(call.getCalleeAttr().getAttr());
  // A declaration is the host's to resolve, and may have any effect.
  return callee && !callee.isExternal() ? classify(callee, depth)
                                        : Contents::Host;
}

Contents Finder::classify(Operation *op, int64_t depth) {
  // What is wrong with it, the pipeline reports.
  if (isAccOp(op))
    return Contents::Acc;
  if (depth > kMaxNesting || !(isSupported(op) || canSplitComplex(op)))
    return Contents::Host;
  // A recursive function finds this entry of its own.
  if (auto [entry, isNew] = known.try_emplace(op, Contents::Host); !isNew)
    return entry->second;

  Contents contents = Contents::Neutral;
  if (auto call = dyn_cast<func::CallOp>(op))
    contents = classifyCallee(call, depth + 1);
  for (Region &region : op->getRegions()) {
    if (!region.empty() && !region.hasOneBlock())
      return Contents::Host;
    for (Operation &nested : region.getOps())
      contents = std::max(contents, classify(&nested, depth + 1));
  }
  return known[op] = contents;
}

static bool usesAny(Operation *op, const SetVector<Operation *> &definitions) {
  return holds(op, [&](Operation *nested) {
    return llvm::any_of(nested->getOperands(), [&](Value operand) {
      return definitions.contains(operand.getDefiningOp());
    });
  });
}

void Finder::search(Block &block) {
  SetVector<Operation *> island;
  bool hasEffects = false;
  auto finish = [&] {
    if (!island.empty())
      islands.emplace_back(island.takeVector());
    hasEffects = false;
  };
  for (Operation &op : block) {
    bool isUser = usesAny(&op, island);
    Contents contents =
        op.hasTrait<OpTrait::IsTerminator>() ? Contents::Host : classify(&op);
    if (contents == Contents::Acc ||
        (contents == Contents::Neutral && isUser)) {
      island.insert(&op);
      hasEffects |= !isMemoryEffectFree(&op);
      continue;
    }
    if (isUser || (hasEffects && !isMemoryEffectFree(&op)))
      finish();
    search(&op);
  }
  finish();
}

void Finder::search(Operation *op) {
  if (op->hasTrait<OpTrait::SymbolTable>())
    return;
  if (isa<func::FuncOp>(op) && classify(op) == Contents::Acc) {
    islands.emplace_back(llvm::make_pointer_range(
        op->getRegion(0).front().without_terminator()));
    return;
  }
  for (Region &region : op->getRegions())
    for (Block &block : region)
      search(block);
}

SmallVector<Island> accel::findIslands(ModuleOp module) {
  Finder finder(module);
  for (Operation &op : module)
    finder.search(&op);
  return std::move(finder.islands);
}
