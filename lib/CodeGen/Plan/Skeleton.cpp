//===- Skeleton.cpp - Variants to attributes, and back --------------------===//

#include "Skeleton.h"

#include "AccDialect/CodeGen/Plan.h"

using namespace mlir;
using namespace mlir::accel;

void Parameters::map(StringRef name, int &value, int usual) {
  if (!isReading) {
    if (value != usual)
      attributes.set(name, builder.getI64IntegerAttr(value));
    return;
  }
  auto stored = dyn_cast_if_present<IntegerAttr>(attributes.get(name));
  value = usual;
  if (stored && stored.getValue().isIntN(31)) {
    value = static_cast<int>(stored.getValue().getZExtValue());
    attributes.erase(name);
  }
}

void Parameters::map(StringRef name, bool &value) {
  if (isReading)
    value = attributes.erase(name) != nullptr;
  else if (value)
    attributes.set(name, builder.getUnitAttr());
}

size_t Parameters::mapCase(StringRef name, size_t value,
                           ArrayRef<StringLiteral> cases) {
  if (!isReading) {
    attributes.set(name, builder.getStringAttr(cases[value]));
    return value;
  }
  for (auto [number, each] : llvm::enumerate(cases))
    if (attributes.get(name) == builder.getStringAttr(each)) {
      attributes.erase(name);
      return number;
    }
  return value;
}

DictionaryAttr Variant::save(MLIRContext *context) {
  Parameters parameters(context);
  mapParameters(parameters);
  return parameters.getAttributes();
}

std::unique_ptr<Variant> Skeleton::load(DictionaryAttr stored) const {
  std::unique_ptr<Variant> variant = create();
  Parameters parameters(stored);
  variant->mapParameters(parameters);
  return parameters.getAttributes().empty() ? std::move(variant) : nullptr;
}

const BackEnd &BackEnd::get(const TargetInfo &target) {
  return target.isGpu ? getGpuBackEnd() : getCpuBackEnd();
}

std::unique_ptr<Variant> BackEnd::load(VariantOp op) const {
  for (const Skeleton *skeleton : skeletons)
    if (skeleton->name == op.getSkeleton())
      if (std::unique_ptr<Variant> variant = skeleton->load(op.getParameters()))
        return variant;
  op.emitOpError("names no skeleton of this target that has such parameters");
  return nullptr;
}

std::string accel::describeVariant(VariantOp op, const TargetInfo &target) {
  std::unique_ptr<Variant> variant = BackEnd::get(target).load(op);
  return variant ? variant->describe() : "";
}
