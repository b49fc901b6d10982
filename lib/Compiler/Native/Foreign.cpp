//===- Foreign.cpp - Scalar functions that the program declares -----------===//

#include "Foreign.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/IPO/Internalize.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

using namespace mlir;
using namespace mlir::accel;

// The library carries libdevice, so that it needs no CUDA toolkit.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "kLibdeviceBegin: .incbin \"" ACC_LIBDEVICE "\"\n"
    "kLibdeviceEnd:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char kLibdeviceBegin,
    kLibdeviceEnd;

constexpr StringLiteral kLibdevicePrefix = "__nv_";

static llvm::MemoryBufferRef getLibdevice() {
  return {StringRef(&kLibdeviceBegin, &kLibdeviceEnd - &kLibdeviceBegin),
          "libdevice"};
}

static StringRef getLibmName(StringRef name) {
  name.consume_front(kLibdevicePrefix);
  return name;
}

static std::string getLibdeviceName(StringRef name) {
  return (kLibdevicePrefix + getLibmName(name)).str();
}

static SmallVector<llvm::Function *> getUndefined(llvm::Module &module) {
  SmallVector<llvm::Function *> functions;
  for (llvm::Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() &&
        !function.use_empty())
      functions.push_back(&function);
  return functions;
}

/// Renames a declaration, or merges it with one that has the name.
static void redirect(llvm::Function *function, const std::string &name) {
  llvm::Function *existing = function->getParent()->getFunction(name);
  if (!existing)
    function->setName(name);
  else if (existing != function)
    function->replaceAllUsesWith(existing);
}

FailureOr<ForeignFunctions>
ForeignFunctions::load(ModuleOp module,
                       ArrayRef<::acc::BitcodeFile> bitcodeFiles) {
  ForeignFunctions foreign(module.getContext());
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isExternal())
      continue;
    StringRef name = function.getName();
    foreign.declarations[name] = function.getLoc();
    if (name.starts_with("acc_") || name.starts_with("llvm."))
      return foreign.complain(name) << "has a name that is reserved";
  }
  for (const auto &[path, contents, readError] : bitcodeFiles) {
    if (readError)
      return foreign.complain(path)
             << "cannot be read: " << readError.message();
    auto file = llvm::MemoryBuffer::getMemBufferCopy(contents, path);
    llvm::LLVMContext scratch;
    if (llvm::Error error = llvm::parseBitcodeFile(*file, scratch).takeError())
      return foreign.complain(path)
             << "is not LLVM bitcode: " << llvm::toString(std::move(error));
    foreign.files.push_back(std::move(file));
  }
  return foreign;
}

InFlightDiagnostic ForeignFunctions::complain(StringRef name) const {
  LocationAttr loc = declarations.lookup(name);
  return emitError(loc ? loc : UnknownLoc::get(context))
         << "'" << name.str() << "' ";
}

LogicalResult
ForeignFunctions::checkType(const llvm::Function &declaration,
                            const llvm::Function *definition) const {
  if (!definition ||
      definition->getFunctionType() == declaration.getFunctionType())
    return success();
  std::string type;
  llvm::raw_string_ostream(type) << *definition->getFunctionType();
  return complain(declaration.getName())
         << "is declared with another type than its definition's, " << type;
}

LogicalResult ForeignFunctions::link(llvm::Module &module,
                                     llvm::MemoryBufferRef bitcode) const {
  std::unique_ptr<llvm::Module> library =
      llvm::cantFail(llvm::getLazyBitcodeModule(bitcode, module.getContext()));
  for (llvm::Function *function : getUndefined(module))
    if (failed(checkType(*function, library->getFunction(function->getName()))))
      return failure();

  // Scalar code compiled for one target serves the other too.
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  for (llvm::Function &function : *library)
    for (StringRef attribute : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(attribute);

  auto hide = [](llvm::Module &linked, const llvm::StringSet<> &added) {
    llvm::internalizeModule(linked, [&](const llvm::GlobalValue &value) {
      return !added.contains(value.getName());
    });
  };
  if (llvm::Linker::linkModules(module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded, hide))
    return complain(bitcode.getBufferIdentifier()) << "cannot be linked";
  return success();
}

LogicalResult ForeignFunctions::linkFiles(llvm::Module &module) const {
  return success(llvm::all_of(
      files, [&](const auto &file) { return succeeded(link(module, *file)); }));
}

static std::unique_ptr<llvm::Module> loadLibdevice(llvm::Module &user) {
  return llvm::cantFail(
      llvm::getLazyBitcodeModule(getLibdevice(), user.getContext()));
}

/// libdevice asks the compiler whether square roots must be rounded correctly,
/// and LLVM would answer no.
static void askForExactRoots(llvm::Module &module) {
  llvm::Function *question = module.getFunction("__nvvm_reflect");
  if (!question)
    return;
  for (llvm::User *user : llvm::make_early_inc_range(question->users())) {
    auto *call = cast<llvm::CallInst>(user);
    StringRef topic;
    if (llvm::getConstantStringInfo(call->getArgOperand(0), topic) &&
        topic == "__CUDA_PREC_SQRT") {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
      call->eraseFromParent();
    }
  }
}

LogicalResult ForeignFunctions::linkForGpu(llvm::Module &module) const {
  if (failed(linkFiles(module)))
    return failure();
  SmallVector<llvm::Function *> undefined = getUndefined(module);
  if (undefined.empty())
    return success();

  std::unique_ptr<llvm::Module> libdevice = loadLibdevice(module);
  for (llvm::Function *function : undefined) {
    std::string name = getLibdeviceName(function->getName());
    llvm::Function *definition = libdevice->getFunction(name);
    if (!definition)
      return complain(function->getName())
             << "is in neither libdevice nor a linked bitcode file";
    if (failed(checkType(*function, definition)))
      return failure();
    redirect(function, name);
  }
  if (failed(link(module, getLibdevice())))
    return failure();
  askForExactRoots(module);
  return success();
}

void *ForeignFunctions::findInSystem(StringRef name) {
  static void *libm = dlopen(LIBM_SO, RTLD_NOW);
  static void *libmvec = dlopen("libmvec.so.1", RTLD_NOW);
  bool isVector = libmvec && name.starts_with("_ZGV");
  return dlsym(isVector ? libmvec : libm, name.str().c_str());
}

static bool isInLibm(void *address) {
  Dl_info info;
  return dladdr(address, &info) && StringRef(info.dli_fname).ends_with(LIBM_SO);
}

LogicalResult ForeignFunctions::linkForHost(llvm::Module &module) const {
  if (failed(linkFiles(module)))
    return failure();
  std::unique_ptr<llvm::Module> libdevice;
  for (llvm::Function *function : getUndefined(module)) {
    StringRef name = function->getName();
    if (name.starts_with("acc_"))
      continue;
    // libdevice knows the types of libm's functions, and of those few that the
    // C library holds instead.
    if (!libdevice)
      libdevice = loadLibdevice(module);
    llvm::Function *twin = libdevice->getFunction(getLibdeviceName(name));
    void *address = findInSystem(getLibmName(name));
    if (!address || (!twin && !isInLibm(address)))
      return complain(name) << "is in neither libm nor a linked bitcode file";
    if (failed(checkType(*function, twin)))
      return failure();
    redirect(function, getLibmName(name).str());
  }
  return success();
}
