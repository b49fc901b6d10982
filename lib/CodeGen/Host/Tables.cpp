//===- Tables.cpp - What host functions refer to by index -----------------===//

#include "AccDialect/CodeGen/Tables.h"

#include "AccDialect/IR/Emitter.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

static_assert(rt::kMaxRank == kMaxRank && rt::kMaxElements == kMaxElements);

static std::string getAttributeName() {
  return (AccDialect::getDialectNamespace() + ".tables").str();
}

rt::Element accel::getRuntimeElement(Type type) {
  using enum rt::Element;
  bool isFloat = isa<FloatType>(type);
  switch (getBitWidth(type)) {
  case 1:
    return Bool;
  case 8:
    return I8;
  case 16:
    return !isFloat ? I16 : type.isF16() ? F16 : BF16;
  case 32:
    return isFloat ? F32 : I32;
  default:
    return isFloat ? F64 : I64;
  }
}

static rt::ValueType getRuntimeType(Type type) {
  rt::ValueType result{.element = getRuntimeElement(getElementTypeOrSelf(type)),
                       .isScalar = !isa<ShapedType>(type)};
  if (!result.isScalar)
    for (int64_t extent : cast<ShapedType>(type).getShape())
      result.extents.push_back(
          ShapedType::isDynamic(extent) ? rt::kDynamicExtent : extent);
  return result;
}

rt::Signature accel::getRuntimeSignature(FunctionType type) {
  rt::Signature signature;
  for (Type argument : type.getInputs())
    signature.arguments.push_back(getRuntimeType(argument));
  for (Type result : type.getResults())
    signature.results.push_back(getRuntimeType(result));
  return signature;
}

std::string accel::describeLocation(Location loc) {
  auto file = loc->findInstanceOf<FileLineColLoc>();
  if (!file)
    return "<unknown>";
  return llvm::formatv("{0}:{1}:{2}", file.getFilename().strref(),
                       file.getLine(), file.getColumn());
}

SmallVector<NameLoc> accel::getOrigins(Operation *op) {
  SmallVector<NameLoc> origins;
  Location loc = op->getLoc();
  auto fused = dyn_cast<FusedLoc>(loc);
  for (Location each : fused ? fused.getLocations() : ArrayRef(loc))
    if (auto origin = dyn_cast<NameLoc>(each))
      origins.push_back(origin);
  return origins;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

int32_t Tables::add(Table &table, ArrayRef<Attribute> fields) {
  auto entry = ArrayAttr::get(fields[0].getContext(), fields);
  return table.try_emplace(entry, table.size()).first->second;
}

int32_t Tables::addSite(Location loc, Fault fault, StringRef message) {
  Builder b(loc.getContext());
  return add(sites, {b.getStringAttr(describeLocation(loc)),
                     b.getStringAttr(stringifyFault(fault)),
                     b.getStringAttr(message)});
}

int32_t Tables::addConstant(DenseElementsAttr value) {
  return add(constants, value);
}

int32_t Tables::addRoutine(CallRoutineOp call) {
  Builder b(call.getContext());
  Type type = b.getFunctionType(call.getOperandTypes(), call.getResultTypes());
  return add(routines, {call.getRoutineAttr(),
                        b.getStringAttr(describeLocation(call.getLoc())),
                        TypeAttr::get(type)});
}

int32_t Tables::addKernel(StringAttr name, int32_t threads,
                          int32_t sharedBytes) {
  Builder b(name.getContext());
  return add(kernels, {name, b.getI32IntegerAttr(threads),
                       b.getI32IntegerAttr(sharedBytes)});
}

void Tables::attachTo(ModuleOp module) const {
  Builder b(module.getContext());
  auto list = [&](StringRef name, const Table &table) {
    return b.getNamedAttr(name, b.getArrayAttr(llvm::to_vector(table.keys())));
  };
  module->setAttr(getAttributeName(),
                  b.getDictionaryAttr(
                      {list("sites", sites), list("constants", constants),
                       list("routines", routines), list("kernels", kernels)}));
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static std::string getString(Attribute attribute) {
  return cast<StringAttr>(attribute).str();
}

static int32_t getInteger(Attribute attribute) {
  return static_cast<int32_t>(cast<IntegerAttr>(attribute).getInt());
}

static rt::ErrorKind getErrorKind(Attribute name) {
  std::optional<Fault> fault = symbolizeFault(getString(name));
  if (fault == Fault::Index)
    return rt::ErrorKind::Index;
  if (fault == Fault::Overflow)
    return rt::ErrorKind::Overflow;
  return fault == Fault::Size ? rt::ErrorKind::Size : rt::ErrorKind::Division;
}

static std::vector<char> getBytes(DenseElementsAttr value) {
  std::vector<char> bytes;
  if (value.getElementType().isInteger(1)) {
    llvm::append_range(bytes, value.getValues<bool>());
    return bytes;
  }
  int64_t copies = value.isSplat() ? value.getNumElements() : 1;
  for (int64_t copy = 0; copy < copies; ++copy)
    llvm::append_range(bytes, value.getRawData());
  return bytes;
}

void Tables::read(ModuleOp module, rt::Executable &executable) {
  auto tables = module->getAttrOfType<DictionaryAttr>(getAttributeName());
  auto list = [&](StringRef name) {
    return tables.getAs<ArrayAttr>(name).getAsRange<ArrayAttr>();
  };
  for (ArrayAttr site : list("sites"))
    executable.sites.push_back({.kind = getErrorKind(site[1]),
                                .location = getString(site[0]),
                                .message = getString(site[2])});
  for (ArrayAttr constant : list("constants")) {
    auto value = cast<DenseElementsAttr>(constant[0]);
    executable.constants.push_back(
        {.type = getRuntimeType(value.getType()), .bytes = getBytes(value)});
  }
  for (ArrayAttr routine : list("routines"))
    executable.routines.push_back(
        {.name = getString(routine[0]),
         .location = getString(routine[1]),
         .signature = getRuntimeSignature(
             cast<FunctionType>(cast<TypeAttr>(routine[2]).getValue()))});
  for (ArrayAttr kernel : list("kernels"))
    executable.kernels.push_back({.name = getString(kernel[0]),
                                  .threads = getInteger(kernel[1]),
                                  .sharedBytes = getInteger(kernel[2])});
}
