//===- Fields.cpp - How a combiner treats its fields ----------------------===//

#include "AccDialect/IR/Fields.h"

#include "AccDialect/IR/Ops.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

Operation *accel::getFieldOperator(Region &combiner, unsigned field) {
  Value left = combiner.getArgument(field);
  Value right = combiner.getArgument(combiner.getNumArguments() / 2 + field);
  Operation *op = getYielded(combiner)[field].getDefiningOp();
  if (op && op->getNumOperands() == 2 &&
      llvm::is_contained(op->getOperands(), left) &&
      llvm::is_contained(op->getOperands(), right))
    return op;
  return nullptr;
}

SmallVector<SmallVector<unsigned>> accel::groupFields(Region &combiner) {
  unsigned fields = combiner.getNumArguments() / 2;
  if (!llvm::all_of(combiner.getOps(),
                    [](Operation &op) { return isMemoryEffectFree(&op); }))
    return {llvm::to_vector(llvm::seq(fields))};

  // Joins each value with those that it is made from. A constant joins nothing.
  llvm::EquivalenceClasses<Value> joined;
  for (unsigned field : llvm::seq(fields))
    joined.unionSets(combiner.getArgument(field),
                     combiner.getArgument(fields + field));
  for (Operation &op : combiner.front().without_terminator())
    op.walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (joined.contains(operand))
          for (Value result : op.getResults())
            joined.unionSets(operand, result);
    });
  for (auto [field, result] : llvm::enumerate(getYielded(combiner)))
    if (joined.contains(result))
      joined.unionSets(result, combiner.getArgument(field));

  llvm::MapVector<Value, SmallVector<unsigned>> groups;
  for (unsigned field : llvm::seq(fields))
    groups[joined.getLeaderValue(combiner.getArgument(field))].push_back(field);
  return llvm::to_vector(groups.values());
}
