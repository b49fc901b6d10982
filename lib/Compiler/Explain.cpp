//===- Explain.cpp - What a program will do, in words ---------------------===//

#include "Explain.h"

#include "AccDialect/Analysis/Constants.h"
#include "AccDialect/Analysis/Lifetime.h"
#include "AccDialect/CodeGen/Plan.h"
#include "AccDialect/CodeGen/Tables.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/IR/Marks.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

/// Whether an array, as it is or once updated, is what the function returns.
static bool isReturned(Value array) {
  return llvm::any_of(array.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    unsigned position = use.getOperandNumber();
    if (auto kernel = dyn_cast<KernelOp>(user))
      return isReturned(
          kernel.getResult(position - kernel.getExtents().size()));
    if (isa<scf::YieldOp>(user) && isa<scf::IfOp>(user->getParentOp()))
      return isReturned(user->getParentOp()->getResult(position));
    if (isa<TruncateOp, tensor::CastOp>(user))
      return isReturned(user->getResult(0));
    return isa<func::ReturnOp>(user);
  });
}

/// The variants that may run on the target's largest device. Arrays that an
/// allocator gives are aligned, so a variant for others is left out.
static SmallVector<VariantOp> findVariants(KernelOp kernel,
                                           Constants &constants) {
  SmallVector<VariantOp> variants;
  for (auto op : kernel.getOps<VariantOp>()) {
    std::optional<bool> holds =
        op.getCondition() ? constants.holds(op.getCondition()) : true;
    if (holds != false)
      variants.push_back(op);
    if (holds == true)
      break;
  }
  return variants;
}

static void explainStrategy(raw_ostream &os, KernelOp kernel,
                            const TargetInfo &target, Constants &constants) {
  SmallVector<VariantOp> variants = findVariants(kernel, constants);
  if (variants.size() > 1)
    os << "  the first of these that suits the extents runs\n";
  for (VariantOp op : variants)
    os << "  strategy: " << describeVariant(op, target) << " (" << op.getLabel()
       << ")\n";
}

static Constants assumeDevice(func::FuncOp function, const TargetInfo &target) {
  Constants constants;
  Builder b(function);
  function.walk([&](IsAlignedOp op) {
    constants.assume(op, b.getIntegerAttr(b.getI1Type(), 1));
  });
  function.walk([&](QueryOp op) {
    if (llvm::is_contained({DeviceLimit::HasBlas, DeviceLimit::HasFft},
                           op.getLimit()))
      return;
    bool isMemory = op.getLimit() == DeviceLimit::SharedBytes;
    constants.assume(
        op, b.getIndexAttr(isMemory ? target.sharedBytes : target.processors));
  });
  return constants;
}

/// Whether the forward pass makes an array, and the backward one reads it.
static bool isKept(AllocOp alloc, Value array) {
  return !hasMark(alloc.getLoc(), kGradientMark) &&
         llvm::any_of(array.getUsers(), [](Operation *user) {
           return hasMark(user->getLoc(), kGradientMark);
         });
}

/// An op of the forward pass is recomputed if it has been `seen` before.
static void explainOrigins(raw_ostream &os, KernelOp kernel,
                           DenseSet<Location> &seen) {
  bool isBackward = hasMark(kernel.getLoc(), kGradientMark);
  SmallVector<NameLoc> origins = getOrigins(kernel);
  for (NameLoc origin : origins) {
    os << "  " << origin.getName().strref() << " at "
       << describeLocation(origin);
    if (hasMark(origin, kGradientMark))
      os << ", for the gradient";
    else if (isBackward && seen.contains(origin))
      os << ", recomputed";
    os << '\n';
  }
  seen.insert_range(origins);
}

/// Follows a carried array back to where it is allocated.
static bool holdsStates(Value array) {
  array = getShapeSource(array);
  if (auto loop = array.getDefiningOp<scf::ForOp>())
    return holdsStates(loop.getTiedLoopInit(cast<OpResult>(array))->get());
  auto carried = dyn_cast<BlockArgument>(array);
  if (auto loop = carried
                      ? dyn_cast<scf::ForOp>(carried.getOwner()->getParentOp())
                      : nullptr)
    return holdsStates(loop.getTiedLoopInit(carried)->get());
  return hasMark(array.getLoc(), kStatesMark);
}

/// Returns the number of temporary arrays that the kernel makes.
static int explainStores(raw_ostream &os, KernelOp kernel) {
  int temporaries = 0;
  for (OpOperand &destination : kernel.getDestinationsMutable()) {
    Type type = destination.get().getType();
    Value result = kernel.getResult(destination.getOperandNumber() -
                                    kernel.getExtents().size());
    auto alloc = destination.get().getDefiningOp<AllocOp>();
    if (!alloc && needsCopy(destination)) {
      temporaries += !isReturned(result);
      os << "  updates a copy of " << type << ", as the old one is needed\n";
    } else if (!alloc) {
      os << "  updates " << type << " in place"
         << (holdsStates(destination.get())
                 ? ", where a loop keeps its states for the gradient\n"
                 : "\n");
    } else if (isReturned(alloc)) {
      os << "  result " << alloc.getType() << '\n';
    } else {
      ++temporaries;
      os << "  temporary " << alloc.getType() << " from "
         << describeLocation(alloc.getLoc())
         << (isKept(alloc, result) ? ", kept for the gradient, as " : ", as ")
         << alloc.getReason().value_or("it is allocated") << '\n';
    }
  }
  return temporaries;
}

std::string accel::explain(func::FuncOp function, const TargetInfo &target) {
  Constants constants = assumeDevice(function, target);
  std::string text;
  llvm::raw_string_ostream os(text);
  DenseSet<Location> seen;
  int kernels = 0;
  int temporaries = 0;
  function.walk([&](KernelOp kernel) {
    os << "kernel " << ++kernels;
    if (kernel->getParentOfType<LoopLikeOpInterface>())
      os << ", in a loop";
    if (kernel->getParentOfType<scf::IfOp>())
      os << ", in a branch";
    os << '\n';
    explainOrigins(os, kernel, seen);
    explainStrategy(os, kernel, target, constants);
    kernel.walk([&](scf::ForOp loop) {
      if (loop->hasAttr(kInOrder))
        os << "  in order: the operator at " << describeLocation(loop.getLoc())
           << " is not associative\n";
    });
    int checks = 0;
    kernel.walk([&](GuardOp) { ++checks; });
    if (checks > 0)
      os << "  run-time checks: " << checks << '\n';
    temporaries += explainStores(os, kernel);
  });
  function.walk([&](LibraryFftOp op) {
    os << "cuFFT, if it is installed, takes the place of the passes of the fft "
          "at "
       << describeLocation(op.getLoc()) << '\n';
  });
  os << "kernels: " << kernels << ", temporary arrays: " << temporaries << '\n';
  return text;
}

std::vector<std::string> accel::findLikelyVariants(func::FuncOp function,
                                                   const TargetInfo &target) {
  Constants constants = assumeDevice(function, target);
  std::vector<std::string> labels;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      if (SmallVector<VariantOp> variants = findVariants(kernel, constants);
          variants.size() == 1)
        labels.emplace_back(variants[0].getLabel());
    auto loop = dyn_cast<scf::ForOp>(op);
    IntegerAttr begin = loop ? constants.get(loop.getLowerBound()) : nullptr;
    bool isEmpty = begin && begin == constants.get(loop.getUpperBound());
    return isEmpty || isa<KernelOp, scf::IfOp>(op) ? WalkResult::skip()
                                                   : WalkResult::advance();
  });
  return labels;
}
