//===- Object.cpp - A program as an object file ---------------------------===//
//
// Links the host code of each target into one module, and adds the `acc_image`
// that Runtime/Image.h describes.
//
//===----------------------------------------------------------------------===//

#include "Export.h"

#include "AccDialect/Runtime/Image.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;
namespace rt = acc::rt;
namespace accel = mlir::accel;

namespace {
class ImageBuilder : IRBuilder<> {
public:
  explicit ImageBuilder(Module &module)
      : IRBuilder(module.getContext()), module(module) {}

  mlir::LogicalResult addVariant(rt::Artifact artifact);
  /// Defines a function that returns the image.
  void finish(const Twine &name);

private:
  GlobalVariable *define(Constant *value, bool isConstant = true);
  GlobalVariable *defineBytes(StringRef bytes);
  GlobalVariable *defineTable(ArrayRef<Constant *> rows, bool isConstant);
  void defineThunk(StringRef name, GlobalVariable *imports, unsigned row);

  Module &module;
  SmallVector<Constant *> variants;
};
} // namespace

GlobalVariable *ImageBuilder::define(Constant *value, bool isConstant) {
  return new GlobalVariable(module, value->getType(), isConstant,
                            GlobalValue::PrivateLinkage, value);
}

GlobalVariable *ImageBuilder::defineBytes(StringRef bytes) {
  return define(ConstantDataArray::getString(getContext(), bytes));
}

GlobalVariable *ImageBuilder::defineTable(ArrayRef<Constant *> rows,
                                          bool isConstant) {
  auto *type = ArrayType::get(rows.front()->getType(), rows.size());
  return define(ConstantArray::get(type, rows), isConstant);
}

mlir::LogicalResult ImageBuilder::addVariant(rt::Artifact artifact) {
  std::string bitcode = std::exchange(artifact.hostCode, {});
  std::unique_ptr<Module> code =
      cantFail(parseBitcodeFile(MemoryBufferRef(bitcode, ""), getContext()));
  internalizeModule(*code, [](const GlobalValue &value) {
    return value.getName() == accel::kEntryName;
  });
  if (Linker::linkModules(module, std::move(code)))
    return mlir::failure();

  // The next variant's entry has the same name.
  Function *entry = module.getFunction(accel::kEntryName);
  entry->setLinkage(GlobalValue::InternalLinkage);
  entry->setName(accel::kEntryName + "_" + Twine(variants.size()));
  std::string bytes = rt::serialize(artifact);
  variants.push_back(ConstantStruct::getAnon(
      {defineBytes(bytes), getInt64(bytes.size()), entry}));
  return mlir::success();
}

/// Defines `name` as a jump to the address in a row of the imports. A variadic
/// tail call leaves every register as it is, so the real type does not matter.
void ImageBuilder::defineThunk(StringRef name, GlobalVariable *imports,
                               unsigned row) {
  auto *type = FunctionType::get(getVoidTy(), /*isVarArg=*/true);
  Function *thunk =
      Function::Create(type, GlobalValue::InternalLinkage, "", module);
  thunk->addFnAttr("thunk");
  if (Function *declaration = module.getFunction(name)) {
    declaration->replaceAllUsesWith(thunk);
    declaration->eraseFromParent();
  }
  thunk->setName(name);

  SetInsertPoint(BasicBlock::Create(getContext(), "", thunk));
  Value *slot = CreateInBoundsGEP(imports->getValueType(), imports,
                                  {getInt32(0), getInt32(row), getInt32(1)});
  CreateCall(type, CreateLoad(getPtrTy(), slot))
      ->setTailCallKind(CallInst::TCK_MustTail);
  CreateRetVoid();
}

void ImageBuilder::finish(const Twine &name) {
  // All of them, since calls of the arithmetic helpers only arise in LLVM's
  // back end.
  std::span<const rt::Symbol> symbols = rt::getAbiSymbols();
  SmallVector<Constant *> rows;
  for (const rt::Symbol &symbol : symbols)
    rows.push_back(ConstantStruct::getAnon(
        {defineBytes(symbol.name), ConstantPointerNull::get(getPtrTy())}));
  GlobalVariable *imports = defineTable(rows, /*isConstant=*/false);
  for (auto [row, symbol] : enumerate(symbols))
    defineThunk(symbol.name, imports, row);

  GlobalVariable *image = define(ConstantStruct::getAnon(
      {getInt64(rt::kArtifactVersion),
       defineTable(variants, /*isConstant=*/true), getInt64(variants.size()),
       imports, getInt64(rows.size())}));
  Function *getter =
      Function::Create(FunctionType::get(getPtrTy(), /*isVarArg=*/false),
                       GlobalValue::ExternalLinkage, name, module);
  SetInsertPoint(BasicBlock::Create(getContext(), "", getter));
  CreateRet(image);
}

mlir::FailureOr<std::string>
accel::writeObject(StringRef name, std::vector<rt::Artifact> variants,
                   const Cpu &cpu) {
  std::unique_ptr<TargetMachine> machine = cpu.createMachine();
  LLVMContext context;
  Module module(name, context);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());

  ImageBuilder builder(module);
  for (rt::Artifact &variant : variants)
    if (failed(builder.addVariant(std::move(variant))))
      return failure();
  builder.finish(name + "_image");
  return emit(module, *machine, CodeGenFileType::ObjectFile);
}
