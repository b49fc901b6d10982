//===- Bytecode.h - The dialect's version in bytecode -----------*- C++ -*-===//

#ifndef ACC_LIB_IR_BYTECODE_H
#define ACC_LIB_IR_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::accel {

/// Raise it when the meaning or the properties of an op change, and bring older
/// files up to date in `upgradeFromVersion`.
inline constexpr uint64_t kBytecodeVersion = 1;

struct AccBytecodeInterface : BytecodeDialectInterface {
  explicit AccBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  struct Version : DialectVersion {
    uint64_t number = 0;
  };

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(kBytecodeVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override {
    auto version = std::make_unique<Version>();
    if (failed(reader.readVarInt(version->number)))
      return nullptr;
    if (version->number > kBytecodeVersion) {
      reader.emitError("this bytecode has version ")
          << version->number
          << " of the acc dialect, but this build reads up to version "
          << kBytecodeVersion;
      return nullptr;
    }
    return version;
  }
};

} // namespace mlir::accel

#endif // ACC_LIB_IR_BYTECODE_H
