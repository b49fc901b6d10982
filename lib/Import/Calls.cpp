//===- Calls.cpp - A host's calls of its programs -------------------------===//
//
// Each program is kept in the module as bytecode, and its declaration gets a
// body on memrefs that hands it to libacc. Runtime/Hosted.h has what the two
// exchange. Only upstream's dialects remain, so the host's own pipeline does
// the rest.
//
//===----------------------------------------------------------------------===//

#include "Islands.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/Emitter.h"
#include "AccDialect/Import/Passes.h"
#include "AccDialect/Runtime/Hosted.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::accel {
#define GEN_PASS_DEF_LOWERCALLS
#include "AccDialect/Import/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// The entry's name, a zero, and a module of the functions that it needs.
static std::string serialize(func::FuncOp entry, SymbolTable &programs) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(entry.getLoc());
  SetVector<Operation *> functions;
  functions.insert(entry);
  for (size_t next = 0; next < functions.size(); ++next) {
    module->push_back(functions[next]->clone());
    for (StringAttr name : getCalleeNames(functions[next]))
      if (Operation *callee = programs.lookup(name))
        functions.insert(callee);
  }
  std::string bytes = entry.getName().str() + '\0';
  llvm::raw_string_ostream stream(bytes);
  (void)writeBytecodeToFile(*module, stream);
  return bytes;
}

/// An argument may have any strides, and a result is dense.
static Type getBufferType(Type type, bool isArgument) {
  auto array = dyn_cast<RankedTensorType>(type);
  if (!array)
    return type;
  if (isArgument)
    return bufferization::getMemRefTypeWithFullyDynamicLayout(array);
  return MemRefType::get(array.getShape(), array.getElementType());
}

static void bufferize(func::CallOp call, func::FuncOp callee) {
  Emitter e(call);
  Values buffers = call.getOperands();
  for (auto [buffer, type] : llvm::zip(buffers, callee.getArgumentTypes()))
    if (buffer.getType() != type)
      buffer = bufferization::ToBufferOp::create(e, type, buffer,
                                                 /*read_only=*/true);
  Values results = func::CallOp::create(e, callee, buffers).getResults();
  for (auto [result, type] : llvm::zip(results, call.getResultTypes()))
    if (result.getType() != type)
      result =
          bufferization::ToTensorOp::create(e, type, result, /*restrict=*/true,
                                            /*writable=*/true);
  call->replaceAllUsesWith(results);
  call.erase();
}

namespace {
/// Emits the body of one program's function.
class Stub : Emitter {
public:
  Stub(func::FuncOp function, SymbolTable &symbols)
      : Emitter(function), function(function), symbols(symbols) {}

  void define(StringRef bytes, int64_t flags);

private:
  /// Returns its address.
  Value addGlobal(StringRef suffix, DenseElementsAttr value, bool isConstant);
  Values callRuntime(StringRef name, ValueRange arguments, TypeRange results);
  Int getAddress(Value buffer) {
    return {*this,
            memref::ExtractAlignedPointerAsIndexOp::create(*this, buffer)};
  }
  Value allocateScalar(Type type) {
    return memref::AllocaOp::create(*this, MemRefType::get({}, type));
  }
  Values describe(Value argument);

  func::FuncOp function;
  SymbolTable &symbols;
};
} // namespace

Value Stub::addGlobal(StringRef suffix, DenseElementsAttr value,
                      bool isConstant) {
  ImplicitLocOpBuilder outside(getLoc(), function);
  auto type = cast<MemRefType>(getBufferType(value.getType(), false));
  StringAttr name = symbols.insert(memref::GlobalOp::create(
      outside, (function.getName() + suffix).str(), getStringAttr("private"),
      type, value, isConstant, /*alignment=*/nullptr));
  return getAddress(memref::GetGlobalOp::create(*this, type, name.strref()));
}

Values Stub::callRuntime(StringRef name, ValueRange arguments,
                         TypeRange results) {
  if (!symbols.lookup(name)) {
    auto declaration = func::FuncOp::create(
        getLoc(), name, getFunctionType(arguments, results));
    declaration.setPrivate();
    symbols.insert(declaration);
  }
  return func::CallOp::create(*this, name, results, arguments).getResults();
}

Values Stub::describe(Value argument) {
  auto type = dyn_cast<MemRefType>(argument.getType());
  if (!type) {
    Value cell = allocateScalar(argument.getType());
    memref::StoreOp::create(*this, argument, cell);
    return {getAddress(cell)};
  }
  auto parts = memref::ExtractStridedMetadataOp::create(*this, argument);
  Int skipped =
      Int(*this, parts.getOffset()) * getStorageSize(type.getElementType());
  return join(getAddress(argument) + skipped, parts.getSizes(),
              parts.getStrides());
}

void Stub::define(StringRef bytes, int64_t flags) {
  setInsertionPointToStart(function.addEntryBlock());
  Values given;
  for (Value argument : function.getArguments())
    given.append(describe(argument));
  int64_t count = std::ssize(given);
  for (Type type : function.getResultTypes())
    count += 1 + (isa<MemRefType>(type) ? cast<MemRefType>(type).getRank() : 0);
  Value words =
      memref::AllocaOp::create(*this, MemRefType::get({count}, getIndexType()));
  int64_t next = 0;
  for (Value word : given)
    memref::StoreOp::create(*this, word, words, Value(index(next++)));

  int64_t size = std::ssize(bytes);
  Value source = addGlobal("_source",
                           DenseElementsAttr::getFromRawBuffer(
                               RankedTensorType::get({size}, getI8Type()),
                               {bytes.data(), bytes.size()}),
                           /*isConstant=*/true);
  Value slot =
      addGlobal("_compiled",
                DenseElementsAttr::get(RankedTensorType::get({}, getI64Type()),
                                       int64_t{0}),
                /*isConstant=*/false);
  Value address = getAddress(words);
  Values call = callRuntime("acc_hosted_run",
                            {slot, source, index(size), index(flags), address},
                            getIndexType());

  Values results;
  for (Type type : function.getResultTypes()) {
    auto buffer = dyn_cast<MemRefType>(type);
    Values extents;
    for (int64_t extent : buffer ? buffer.getShape() : ArrayRef<int64_t>())
      if (Value at = index(next++); ShapedType::isDynamic(extent))
        extents.push_back(memref::LoadOp::create(*this, words, at));
    results.push_back(buffer ? memref::AllocOp::create(*this, buffer, extents)
                             : allocateScalar(type));
    memref::StoreOp::create(*this, getAddress(results.back()), words,
                            Value(index(next++)));
  }
  callRuntime("acc_hosted_finish", call, {});
  for (auto [result, type] : llvm::zip(results, function.getResultTypes()))
    if (result.getType() != type)
      result = memref::LoadOp::create(*this, result);
  func::ReturnOp::create(*this, results);
}

namespace {
struct LowerCalls : accel::impl::LowerCallsBase<LowerCalls> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, bufferization::BufferizationDialect,
                    memref::MemRefDialect>();
  }

  int64_t getFlags() const {
    using enum ::acc::rt::HostedFlag;
    return target | (checked ? 0 : kUnchecked) | (contract ? kContract : 0) |
           (fastMath ? kFastMath : 0);
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    auto module = symbols.lookup<ModuleOp>(kProgramsName);
    if (!module)
      return markAllAnalysesPreserved();
    SymbolTable programs(module);
    DenseSet<Operation *> stubs;
    for (auto program : module.getOps<func::FuncOp>()) {
      auto stub = symbols.lookup<func::FuncOp>(program.getName());
      if (!program.isPublic() || !stub || !stub.isExternal() ||
          stub.getFunctionType() != program.getFunctionType())
        continue;
      auto convert = [](ArrayRef<Type> types, bool isArgument) {
        return llvm::map_to_vector(
            types, [&](Type type) { return getBufferType(type, isArgument); });
      };
      stub.setType(FunctionType::get(&getContext(),
                                     convert(stub.getArgumentTypes(), true),
                                     convert(stub.getResultTypes(), false)));
      stub.removeArgAttrsAttr();
      // Its arguments must live on after their addresses have been taken.
      stub.setNoInline(true);
      Stub(stub, symbols).define(serialize(program, programs), getFlags());
      stubs.insert(stub);
    }
    symbols.erase(module);
    getOperation().walk([&](func::CallOp call) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (stubs.contains(callee) &&
          call->getParentOfType<ModuleOp>() == getOperation())
        bufferize(call, callee);
    });
  }
};
} // namespace
