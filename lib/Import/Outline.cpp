//===- Outline.cpp - From a host's islands to programs, and back ----------===//
//
// The passes of acc expect a whole program, and feel free to inline, guard and
// fold all of it. So in a host's module they run on copies of the islands, in a
// module of their own, and never see an op of the host's.
//
//===----------------------------------------------------------------------===//

#include "Complex.h"
#include "Islands.h"

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"
#include "AccDialect/Import/Passes.h"
#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::accel {
#define GEN_PASS_DEF_OUTLINEPROGRAMS
#include "AccDialect/Import/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// What an op uses from outside itself.
static SetVector<Value> getUsedValues(Operation *op) {
  SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

/// Whether the host computes a value in a way that a program can repeat for
/// nothing. Constants and extents are what lets it prove its checks.
static bool isWorthCopying(Operation *definition) {
  if (!definition || !isSupported(definition))
    return false;
  if (definition->hasTrait<OpTrait::ConstantLike>())
    return true;
  return definition->getNumRegions() == 0 && isPure(definition) &&
         llvm::all_of(definition->getResultTypes(), llvm::IsaPred<IndexType>);
}

/// The `acc.extents` of a function's argument, or null.
static Attribute getBoundExtents(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto function = dyn_cast<func::FuncOp>(value.getParentBlock()->getParentOp());
  if (!argument || !function || !argument.getOwner()->isEntryBlock())
    return {};
  return function.getArgAttr(argument.getArgNumber(),
                             AccDialect::getExtentsAttrName());
}

namespace {

/// Copies an island into a block, with an argument for each value from outside.
class Copier {
public:
  explicit Copier(Block &block) : block(block) {}

  void copy(Operation *op, unsigned depth = 0) {
    constexpr unsigned kMaxDepth = 16;
    for (Value value : getUsedValues(op)) {
      if (copies.contains(value))
        continue;
      if (depth < kMaxDepth && isWorthCopying(value.getDefiningOp())) {
        copy(value.getDefiningOp(), depth + 1);
        borrowed.push_back(value.getDefiningOp());
      } else {
        inputs.push_back(value);
        copies.map(value, block.addArgument(value.getType(), value.getLoc()));
      }
    }
    block.push_back(op->clone(copies));
  }

  Block &block;
  IRMapping copies;
  Values inputs;
  /// The ops from outside the island that were copied too.
  SmallVector<Operation *> borrowed;
};

/// Replaces each island of a module with a call, which names a function of a
/// new nested module.
class Outliner {
public:
  explicit Outliner(ModuleOp host);

  /// Erases the private functions that only the islands called.
  void eraseOrphans();

  ModuleOp host, programs;
  SymbolTable hostSymbols;
  SmallVector<std::pair<func::CallOp, func::FuncOp>> calls;

private:
  void copyCallees(Operation *op);
  void outline(const Island &island);

  SetVector<func::FuncOp> callees;
  /// The ops of the islands that are yet to be outlined.
  DenseSet<Operation *> pending;
  unsigned nextNumber = 0;
};

} // namespace

Outliner::Outliner(ModuleOp host) : host(host), hostSymbols(host) {
  SmallVector<Island> islands = findIslands(host);
  if (islands.empty())
    return;
  programs = ModuleOp::create(host.getLoc(), kProgramsName);
  hostSymbols.insert(programs);

  // The callees are copied first, while they still have their own islands.
  for (const Island &island : islands)
    for (Operation *op : island)
      copyCallees(op);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t next = 0; next < callees.size(); ++next)
    copyCallees(callees[next]);
  for (const Island &island : islands)
    pending.insert_range(island);
  for (const Island &island : islands)
    outline(island);
}

void Outliner::copyCallees(Operation *op) {
  for (StringAttr name : getCalleeNames(op)) {
    auto callee = hostSymbols.lookup<func::FuncOp>(name);
    if (callee && callees.insert(callee)) {
      func::FuncOp copy = callee.clone();
      copy.setPrivate();
      programs.push_back(copy);
    }
  }
}

void Outliner::outline(const Island &island) {
  DenseSet<Operation *> members(island.begin(), island.end());
  Block *block = island.front()->getBlock();
  Values outputs;
  for (Operation *op : island)
    llvm::copy_if(
        op->getResults(), std::back_inserter(outputs), [&](Value result) {
          return llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !members.contains(block->findAncestorOpInBlock(*user));
          });
        });

  SmallString<32> name = SymbolTable::generateSymbolName<32>(
      "program", [&](StringRef taken) { return hostSymbols.lookup(taken); },
      nextNumber);
  ImplicitLocOpBuilder b(island.front()->getLoc(), island.back());
  auto function =
      func::FuncOp::create(b.getLoc(), name, b.getFunctionType({}, {}));
  programs.push_back(function);
  Copier copier(*function.addEntryBlock());
  for (Operation *op : island)
    copier.copy(op);
  function.setType(
      b.getFunctionType(ValueRange(copier.inputs), ValueRange(outputs)));

  for (auto [position, input] : llvm::enumerate(copier.inputs))
    if (Attribute extents = getBoundExtents(input))
      function.setArgAttr(position, AccDialect::getExtentsAttrName(), extents);

  auto call = func::CallOp::create(b, function, copier.inputs);
  calls.emplace_back(call, function);
  b.setInsertionPointToEnd(&copier.block);
  func::ReturnOp::create(b, llvm::map_to_vector(outputs, [&](Value output) {
                           return copier.copies.lookup(output);
                         }));

  for (auto [output, result] : llvm::zip(outputs, call.getResults()))
    output.replaceAllUsesWith(result);
  for (Operation *op : llvm::reverse(island)) {
    pending.erase(op);
    op->erase();
  }
  for (Operation *op : llvm::reverse(copier.borrowed))
    if (op->use_empty() && !pending.contains(op))
      op->erase();
}

void Outliner::eraseOrphans() {
  for (bool hasErased = true; hasErased;)
    hasErased = callees.remove_if([&](func::FuncOp callee) {
      if (!callee.isPrivate() ||
          !SymbolTable::symbolKnownUseEmpty(callee, host))
        return false;
      hostSymbols.erase(callee);
      return true;
    });
}

namespace {

struct OutlinePrograms : accel::impl::OutlineProgramsBase<OutlinePrograms> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    outliner.eraseOrphans();
    for (func::FuncOp function : llvm::make_second_range(outliner.calls)) {
      if (SymbolTable::symbolKnownUseEmpty(function.getSymNameAttr(),
                                           getOperation())) {
        function.erase();
        continue;
      }
      func::FuncOp declaration = function.cloneWithoutRegions();
      declaration.setPrivate();
      outliner.hostSymbols.insert(declaration);
    }
  }
};

struct OnIslands : PassWrapper<OnIslands, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OnIslands)

  explicit OnIslands(OpPassManager pipeline) : pipeline(std::move(pipeline)) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<func::FuncDialect>();
    pipeline.getDependentDialects(registry);
  }

  void runOnOperation() override {
    Outliner outliner(getOperation());
    if (!outliner.programs)
      return markAllAnalysesPreserved();
    if (failed(runPipeline(pipeline, outliner.programs)))
      return signalPassFailure();
    for (auto [call, function] : outliner.calls) {
      Importer e(call);
      Values values = call.getOperands();
      for (auto [value, type] : llvm::zip(values, function.getArgumentTypes()))
        value = convertParts(e, value, type);
      values = e.apply(function.getBody(), values);
      for (auto [value, result] : llvm::zip(values, call.getResults()))
        result.replaceAllUsesWith(convertParts(e, value, result.getType()));
      call.erase();
    }
    outliner.programs.erase();
    outliner.eraseOrphans();
  }

  OpPassManager pipeline;
};

} // namespace

std::unique_ptr<Pass> accel::createOnIslands(OpPassManager pipeline) {
  return std::make_unique<OnIslands>(std::move(pipeline));
}
