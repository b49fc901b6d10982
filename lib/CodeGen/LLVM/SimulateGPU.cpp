//===- SimulateGPU.cpp - GPU kernels as host functions --------------------===//
//
// Moves each kernel out of its GPU module as the function that one thread runs,
// and replaces what only a GPU has by calls of Simulator/Intrinsics.h.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Host/Frame.h"

#include "AccDialect/CodeGen/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::accel {
#define GEN_PASS_DEF_SIMULATEGPU
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

namespace {
class Simulation : public MemoryEmitter {
public:
  explicit Simulation(Operation *op) : MemoryEmitter(op), op(op) {}

  void run() {
    if (std::optional<Values> results = replace()) {
      for (auto [old, value] : llvm::zip(op->getResults(), *results))
        old.replaceAllUsesWith(value);
      op->erase();
    } else {
      instrument();
    }
  }

private:
  Int call(StringRef name, Type result = {}, ValueRange arguments = {}) {
    FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
        *this, op->getParentOfType<ModuleOp>(), ("acc_sim_" + name).str(),
        llvm::to_vector(arguments.getTypes()),
        result ? result : getType<LLVM::LLVMVoidType>());
    auto call =
        LLVM::CallOp::create(*this, callee.value_or(nullptr), arguments);
    return {*this, result ? call.getResult() : Value()};
  }

  Value shuffle(gpu::ShuffleOp shuffle) {
    Int lane = call("thread_id", getI64Type()).toI32() % kWarpSize;
    Value source = shuffle.getOffset();
    if (shuffle.getMode() == gpu::ShuffleMode::UP)
      source = lane - source;
    else if (shuffle.getMode() == gpu::ShuffleMode::DOWN)
      source = lane + source;
    return call("shuffle", getI32Type(), {shuffle.getValue(), source});
  }

  /// The call works on the words in memory, and leaves four results first.
  Value callOnWords(StringRef name, ValueRange words, ValueRange arguments) {
    Value memory = allocateOnStack(getI32Type(), 10);
    for (auto [place, word] : llvm::enumerate(words))
      LLVM::StoreOp::create(*this, word, advance(memory, getI32Type(), place),
                            4);
    call(name, {}, join(memory, arguments));
    return LLVM::LoadOp::create(*this, op->getResult(0).getType(), memory);
  }

  std::optional<Values> replace() {
    return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
        .Case([&](gpu::ThreadIdOp) {
          return Values{call("thread_id", getI64Type()).toIndex()};
        })
        .Case([&](gpu::BlockIdOp) {
          return Values{call("block_id", getI64Type()).toIndex()};
        })
        .Case([&](gpu::BarrierOp) { return Values{call("barrier")}; })
        .Case([&](gpu::ShuffleOp each) { return Values{shuffle(each)}; })
        .Case([&](NVVM::VoteSyncOp vote) {
          return Values{
              call("ballot", getI32Type(), Int(*this, vote.getPred()).toI32())};
        })
        .Case([&](NVVM::SyncWarpOp) {
          return Values{call("ballot", getI32Type(), i32(0))};
        })
        .Case([&](NVVM::MatchSyncOp match) {
          return Values{
              call("match", getI32Type(), Int(*this, match.getVal()).toI64())};
        })
        .Case<NVVM::NanosleepOp, NVVM::CpAsyncCommitGroupOp,
              NVVM::CpAsyncWaitGroupOp>([&](Operation *) { return Values(); })
        .Case([&](NVVM::CpAsyncOp copy) {
          for (Value address : {copy.getSrc(), copy.getDst()})
            call("check_alignment", {}, {address, i64(copy.getSize())});
          storeVector(loadVector(getI32Type(),
                                 static_cast<int>(copy.getSize()) / 4,
                                 copy.getSrc()),
                      copy.getDst());
          return Values();
        })
        .Case([&](NVVM::LdMatrixOp load) {
          call("check_alignment", {}, {load.getPtr(), i64(kWidestAccess)});
          Value isTransposed = i32(load.getLayout() == NVVM::MMALayout::col);
          return Values{
              callOnWords("load_matrices", {}, {load.getPtr(), isTransposed})};
        })
        .Case([&](NVVM::MmaOp mma) {
          Value isBFloat =
              i32(mma.getMultiplicandAPtxType() == NVVM::MMATypes::bf16);
          return Values{callOnWords(
              "multiply_matrices",
              join(mma.getOperandC(), mma.getOperandA(), mma.getOperandB()),
              isBFloat)};
        })
        .Case([&](LLVM::AddressOfOp) {
          return Values{call("shared_memory", getPointerType())};
        })
        .Case([&](LLVM::AddrSpaceCastOp cast) { return Values{cast.getArg()}; })
        .Case([&](gpu::ReturnOp) {
          func::ReturnOp::create(*this);
          return Values();
        })
        .Default(std::nullopt);
  }

  /// Lets other threads in at each atomic, and checks each vector's address.
  void instrument() {
    if (op->removeAttr("syncscope"))
      call("yield");
    auto check = [&](auto access, Value value) {
      if (isa<VectorType>(value.getType()))
        call("check_alignment", {},
             {access.getAddr(), i64(access.getAlignment().value_or(1))});
    };
    if (auto load = dyn_cast<LLVM::LoadOp>(op))
      check(load, load.getResult());
    else if (auto store = dyn_cast<LLVM::StoreOp>(op))
      check(store, store.getValue());
  }

  Operation *op;
};

struct SimulateGPU : accel::impl::SimulateGPUBase<SimulateGPU> {
  void runOnOperation() override {
    for (auto module :
         llvm::to_vector(getOperation().getOps<gpu::GPUModuleOp>())) {
      auto kernel = *module.getOps<gpu::GPUFuncOp>().begin();
      StringRef name = kernel.getName();
      MemoryEmitter e(module);
      auto function = func::FuncOp::create(e, (name + ".thread").str(),
                                           kernel.getFunctionType());
      function->setAttr("llvm.linkage",
                        e.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
      function.getBody().takeBody(kernel.getBody());
      module.erase();
      function.getBody().walk([](Operation *op) { Simulation(op).run(); });
      defineSlotWrapper(e, name, function, {});
    }
  }
};
} // namespace
