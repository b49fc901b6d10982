//===- Jit.cpp - Host code, compiled into this process --------------------===//

#include "CodeGen.h"

#include "AccDialect/Runtime/Abi.h"
#include "AccDialect/Simulator/Intrinsics.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::accel;
namespace orc = llvm::orc;
namespace rt = acc::rt;

namespace {
/// Supplies what compiled code calls: the runtime, whose symbols the library
/// hides, and then libm and what LLVM takes from the C library.
class RuntimeSymbols : public orc::DefinitionGenerator {
  static void *find(StringRef name) {
    auto symbols = llvm::to_vector(rt::getAbiSymbols());
#ifdef ACC_ENABLE_SIMULATOR
    llvm::append_range(symbols, acc::sim::getIntrinsicSymbols());
#endif
    for (const rt::Symbol &symbol : symbols)
      if (name == symbol.name)
        return symbol.address;
    return ForeignFunctions::findInSystem(name);
  }

  llvm::Error tryToGenerate(orc::LookupState &, orc::LookupKind,
                            orc::JITDylib &library, orc::JITDylibLookupFlags,
                            const orc::SymbolLookupSet &names) override {
    orc::SymbolMap found;
    for (const auto &[name, flags] : names)
      if (void *address = find(*name))
        found[name] = {orc::ExecutorAddr::fromPtr(address),
                       llvm::JITSymbolFlags::Exported};
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};
} // namespace

static llvm::Expected<orc::JITTargetMachineBuilder> describeHost() {
  [[maybe_unused]] static const bool initialized =
      llvm::InitializeNativeTarget() ||
      llvm::InitializeNativeTargetAsmPrinter();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (host) {
    host->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    host->setRelocationModel(llvm::Reloc::PIC_);
    host->setCodeModel(llvm::CodeModel::Small);
  }
  return host;
}

static llvm::Error load(llvm::Module &module, llvm::TargetMachine &machine,
                        rt::Executable &executable) {
  auto object = orc::SimpleCompiler(machine)(module);
  if (!object)
    return object.takeError();
  auto created = orc::LLJITBuilder()
                     .setLinkProcessSymbolsByDefault(false)
                     .setPlatformSetUp(orc::setUpInactivePlatform)
                     .create();
  if (!created)
    return created.takeError();
  std::shared_ptr<orc::LLJIT> jit = std::move(*created);
  jit->getMainJITDylib().addGenerator(std::make_unique<RuntimeSymbols>());
  if (llvm::Error error = jit->addObjectFile(std::move(*object)))
    return error;

  auto resolve = [&]<typename F>(StringRef name, F *&function) -> llvm::Error {
    auto address = jit->lookup(name);
    if (address)
      function = address->toPtr<F *>();
    return address.takeError();
  };
  if (executable.target == rt::Target::Simulator)
    for (rt::KernelImage &kernel : executable.kernels)
      if (llvm::Error error = resolve(kernel.name, kernel.simulated))
        return error;
  executable.code = jit;
  return resolve(kEntryName, executable.entry);
}

LogicalResult accel::generateHostCode(ModuleOp module,
                                      const ForeignFunctions &foreign,
                                      rt::Executable &executable) {
  auto report = [&](llvm::Error error) -> LogicalResult {
    return emitError(UnknownLoc::get(module.getContext()),
                     llvm::toString(std::move(error)));
  };
  auto host = describeHost();
  if (!host)
    return report(host.takeError());
  auto machine = host->createTargetMachine();
  if (!machine)
    return report(machine.takeError());

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = translate(module, context, **machine);
  if (!code || failed(foreign.linkForHost(*code)))
    return failure();
  optimize(*code, **machine, executable.target == rt::Target::Cpu);
  if (llvm::Error error = load(*code, **machine, executable))
    return report(std::move(error));
  return failure(context.getDiagHandlerPtr()->HasErrors);
}
