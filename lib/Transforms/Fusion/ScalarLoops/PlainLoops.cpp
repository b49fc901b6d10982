//===- PlainLoops.cpp - Stages as plain loops -----------------------------===//
//
// In a nest that has become a kernel, a stage may read what an earlier one has
// written, so threads must not share it.
//
//===----------------------------------------------------------------------===//

#include "ScalarLoops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

/// A sum of floats is in `f64`, as it no longer adds in a tree.
static void replaceFold(FoldStageOp fold) {
  Emitter e(fold);
  auto isWidened = [&](unsigned field) {
    return isSum(fold, field) && !fold.getResult(field).getType().isF64();
  };
  auto widen = [&](Values fields) {
    for (auto [field, value] : llvm::enumerate(fields))
      if (isWidened(field))
        value = arith::ExtFOp::create(e, e.getF64Type(), value);
    return fields;
  };
  auto narrow = [&](Values fields) {
    for (auto [field, value] : llvm::enumerate(fields))
      if (isWidened(field))
        value =
            arith::TruncFOp::create(e, fold.getResult(field).getType(), value);
    return fields;
  };
  auto step = [&](Int position, ValueRange total) {
    Values element = e.apply(fold.getReader(), position);
    Values wide = widen(element);
    auto combine = [&] {
      Values next = e.apply(fold.getCombiner(), join(narrow(total), element));
      for (auto [field, value] : llvm::enumerate(next))
        if (isWidened(field))
          value = arith::AddFOp::create(e, total[field], wide[field]);
      return next;
    };
    return fold.getInit().empty() ? e.choose(position > 0, combine, wide)
                                  : combine();
  };
  Values first = fold.getInit().empty() ? e.zeros(fold.getResultTypes())
                                        : Values(fold.getInit());
  fold->replaceAllUsesWith(
      narrow(e.loop(e.index(0), fold.getLength(), 1, widen(first), step)));
  fold.erase();
}

void accel::replaceStages(Operation *root) {
  root->walk([](WriteOp write) {
    Emitter e(write);
    UpdateOp::create(e, write.getValue(), write.getOut(), write.getOffset(),
                     e.boolean(true), /*unique=*/true);
    write.erase();
  });
  root->walk([](Operation *op) {
    if (auto fold = dyn_cast<FoldStageOp>(op)) {
      replaceFold(fold);
    } else if (auto map = dyn_cast<MapStageOp>(op)) {
      Emitter e(map);
      e.loop(e.index(0), map.getLength(), 1,
             [&](Int position) { e.apply(map.getBody(), position); });
      map.erase();
    }
  });
}
