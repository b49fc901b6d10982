//===- Jit.cpp - Host code, linked into this process ----------------------===//

#include "CodeGen.h"

#include "AccDialect/Runtime/Abi.h"
#include "AccDialect/Runtime/Simulator/Intrinsics.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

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

llvm::Error accel::load(StringRef object, rt::Executable &executable) {
  getHostTarget();
  auto created = orc::LLJITBuilder()
                     .setLinkProcessSymbolsByDefault(false)
                     .setPlatformSetUp(orc::setUpInactivePlatform)
                     .create();
  if (!created)
    return created.takeError();
  std::shared_ptr<orc::LLJIT> jit = std::move(*created);
  jit->getMainJITDylib().addGenerator(std::make_unique<RuntimeSymbols>());
  if (llvm::Error error =
          jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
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
