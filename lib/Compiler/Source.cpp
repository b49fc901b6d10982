//===- Source.cpp - From a file's bytes to a module -----------------------===//

#include "Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

constexpr int kMaxBrackets = 256;

/// The parser recurses on each bracket, so it could overflow the stack. Returns
/// the first bracket that is nested too deep, or null.
static const char *findDeepBracket(StringRef text) {
  int depth = 0;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      text = text.drop_until([](char c) { return c == '\n' || c == '\r'; });
      continue;
    }
    if (text.consume_front("\"")) {
      while (!text.empty() && !text.consume_front("\""))
        text = text.substr(text.front() == '\\' ? 2 : 1);
      continue;
    }
    if (text.consume_front("->"))
      continue;
    if (StringRef("([{<").contains(text.front()) && ++depth > kMaxBrackets)
      return text.data();
    if (StringRef(")]}>").contains(text.front()) && depth > 0)
      --depth;
    text = text.drop_front();
  }
  return nullptr;
}

OwningOpRef<ModuleOp> accel::parseSource(StringRef source, StringRef name,
                                         llvm::SourceMgr &files,
                                         MLIRContext &context) {
  if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF")) {
    emitError(FileLineColLoc::get(&context, name, 0, 0),
              "the file is in UTF-16; save it as UTF-8");
    return nullptr;
  }
  source.consume_front("\xEF\xBB\xBF");
  const llvm::MemoryBuffer *file =
      files.getMemoryBuffer(files.AddNewSourceBuffer(
          llvm::MemoryBuffer::getMemBufferCopy(source, name), SMLoc()));

  if (const char *bracket =
          isBytecode(*file) ? nullptr : findDeepBracket(file->getBuffer())) {
    auto [line, column] =
        files.getLineAndColumn(SMLoc::getFromPointer(bracket));
    emitError(FileLineColLoc::get(&context, name, line, column),
              "brackets nest deeper than the limit of ")
        << kMaxBrackets;
    return nullptr;
  }
  return parseSourceFile<ModuleOp>(files, &context);
}
