//===- Source.cpp - From a file's bytes to a module -----------------------===//

#include "Source.h"

#include "Nesting.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

void accel::registerInputDialects(DialectRegistry &registry) {
  registry
      .insert<bufferization::BufferizationDialect, complex::ComplexDialect,
              index::IndexDialect, linalg::LinalgDialect, memref::MemRefDialect,
              ml_program::MLProgramDialect, ub::UBDialect>();
}

std::unique_ptr<llvm::MemoryBuffer>
accel::screenSource(StringRef source, StringRef name, MLIRContext &context) {
  if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF")) {
    emitError(FileLineColLoc::get(&context, name, 0, 0),
              "the file is in UTF-16; save it as UTF-8");
    return nullptr;
  }
  source.consume_front("\xEF\xBB\xBF");
  auto file = llvm::MemoryBuffer::getMemBufferCopy(source, name);
  std::optional<Excess> excess =
      isBytecode(*file) ? std::nullopt : findExcessiveNesting(source);
  if (!excess)
    return file;

  StringRef before = source.take_front(excess->place - source.data());
  size_t line = before.count('\n') + 1;
  size_t column = before.size() - before.rfind('\n');
  emitError(FileLineColLoc::get(&context, name, line, column), excess->message);
  return nullptr;
}

OwningOpRef<ModuleOp> accel::parseSource(StringRef source, StringRef name,
                                         llvm::SourceMgr &files,
                                         MLIRContext &context) {
  auto file = screenSource(source, name, context);
  if (!file)
    return nullptr;
  files.AddNewSourceBuffer(std::move(file), SMLoc());
  return parseSourceFile<ModuleOp>(files, &context);
}
