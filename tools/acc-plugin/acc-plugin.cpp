//===- acc-plugin.cpp - The dialect and its passes, for mlir-opt ----------===//

#include "AccDialect/Registration.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"

using namespace mlir;

static void registerEverything(DialectRegistry *registry) {
  // The interface has no way to report a failure.
  llvm::ExitOnError("acc: error: ")(accel::registerAccDialect(*registry));
  accel::registerAccPasses();
  accel::registerAccPipelines();
}

extern "C" [[gnu::visibility("default")]] DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "acc", ACC_VERSION, registerEverything};
}
