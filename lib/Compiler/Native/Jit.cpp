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

llvm::Expected<LinkedObject> LinkedObject::link(StringRef object) {
  getHostTarget();
  auto created = orc::LLJITBuilder()
                     .setLinkProcessSymbolsByDefault(false)
                     .setPlatformSetUp(orc::setUpInactivePlatform)
                     .create();
  if (!created)
    return created.takeError();
  LinkedObject linked;
  linked.jit = std::move(*created);
  linked.jit->getMainJITDylib().addGenerator(
      std::make_unique<RuntimeSymbols>());
  if (llvm::Error error = linked.jit->addObjectFile(
          llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;
  return linked;
}

llvm::Expected<std::shared_ptr<void>>
LinkedObject::lookUp(StringRef function) const {
  auto address = jit->lookup(function);
  if (!address)
    return address.takeError();
  return std::shared_ptr<void>(jit, address->toPtr<void *>());
}
