//===- PlanKernels.cpp - Write each kernel's variants into it -------------===//

#include "Planner.h"

#include "AccDialect/CodeGen/Passes.h"
#include "AccDialect/CodeGen/Tables.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::accel {
#define GEN_PASS_DEF_PLANKERNELS
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// A name that tells what a kernel came from.
static std::string getStem(KernelOp kernel) {
  constexpr size_t kMaxParts = 4;
  SetVector<StringRef> parts;
  for (NameLoc origin : getOrigins(kernel))
    if (parts.size() < kMaxParts)
      parts.insert(origin.getName());
  std::string stem = "acc_" + llvm::join(parts, "_") + "_";
  // Locations are the user's text, and this goes into PTX.
  std::ranges::replace_if(stem, std::not_fn(llvm::isAlnum), '_');
  return stem;
}

/// Leaves each op of the conditions once, and only if a variant needs it. The
/// general passes cannot do this, as they would merge allocations again.
static void tidy(Block::iterator begin, Block::iterator end) {
  SmallVector<Operation *> kept;
  for (Operation &op : llvm::make_range(begin, end)) {
    auto *twin = llvm::find_if(kept, [&](Operation *earlier) {
      return OperationEquivalence::isEquivalentTo(
          earlier, &op, OperationEquivalence::exactValueMatch, nullptr,
          OperationEquivalence::IgnoreLocations);
    });
    if (twin != kept.end())
      op.replaceAllUsesWith(*twin);
    kept.push_back(&op);
  }
  for (Operation *op : llvm::reverse(kept))
    if (op->use_empty())
      op->erase();
}

static void plan(KernelOp kernel, const TargetInfo &target,
                 const Tuning &tuning, function_ref<std::string()> getLabel) {
  Operation *previous = kernel->getPrevNode();
  Planner planner(kernel, target, tuning);
  planner.run();

  planner.setInsertionPointToStart(&kernel.getBody().front());
  for (auto &[skeleton, variant, suits] : planner.offers) {
    bool isLast = matchPattern(suits, m_One());
    VariantOp::create(planner, getLabel(), skeleton->name,
                      isLast ? Value() : suits,
                      variant->save(kernel.getContext()));
    if (isLast)
      break;
  }
  tidy(previous ? std::next(previous->getIterator())
                : kernel->getBlock()->begin(),
       kernel->getIterator());
}

namespace {
struct PlanKernels : accel::impl::PlanKernelsBase<PlanKernels> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Tuning> parsed = Tuning::parse(tuning, &getContext());
    if (failed(parsed))
      return signalPassFailure();
    TargetInfo info = TargetInfo::get(target);
    SymbolTable symbols(getOperation());
    int64_t count = 0;
    WalkResult result = getOperation().walk([&](KernelOp kernel) -> WalkResult {
      if (!kernel.getOps<VariantOp>().empty() ||
          (kernel.getExtents().size() != 1 && !kernel.hasShifts()))
        return kernel.emitOpError("must be flat, and have no plan yet");
      std::string stem = getStem(kernel);
      plan(kernel, info, *parsed, [&] {
        std::string label;
        do
          label = stem + std::to_string(count++);
        while (symbols.lookup(label));
        return label;
      });
      return WalkResult::advance();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
