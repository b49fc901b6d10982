//===- Gpu.cpp - What a GPU thread can do ---------------------------------===//
//
// The only file that makes ops of the gpu and nvvm dialects. The simulator has
// a counterpart for each.
//
//===----------------------------------------------------------------------===//

#include "Gpu.h"

#include "CodeGen/LLVM/InlinePtx.h"

#include "Scalars.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Runtime/Abi.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kSharedMemory = "acc_shared";
constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;
constexpr int64_t kAllLanes = -1;

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

/// Declares in a GPU module the foreign functions that it calls.
static void declareCallees(gpu::GPUModuleOp module, SymbolTable &host) {
  SymbolTable own(module);
  module.walk([&](func::CallOp call) {
    if (!own.lookup(call.getCallee()))
      own.insert(host.lookup(call.getCallee())->clone());
  });
}

void Gpu::defineKernel(gpu::GPUModuleOp module,
                       const KernelInterface &interface, ValueRange extras,
                       function_ref<void(Frame &)> skeleton) {
  setInsertionPointToStart(module.getBody());
  SmallVector<Type> parameters =
      interface.getParameters(extras, rt::kMaxKernelParameters);
  auto function = gpu::GPUFuncOp::create(*this, module.getName(),
                                         getFunctionType(parameters, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), getUnitAttr());
  function.setKnownBlockSize(ArrayRef{tiling.threads, 1, 1});
  if (tiling.residentBlocks)
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      getI32IntegerAttr(tiling.residentBlocks));
  entry = &function.front();
  interface.define(*this, function, extras, skeleton);
  gpu::ReturnOp::create(*this);
  cheapenScalars(function);

  if (sharedBytes > 0) {
    setInsertionPoint(function);
    LLVM::GlobalOp::create(*this, LLVM::LLVMArrayType::get(getI32Type(), 0),
                           /*isConstant=*/false, LLVM::Linkage::External,
                           kSharedMemory, Attribute(), /*alignment=*/16,
                           kSharedSpace);
  }
}

void Gpu::launch(Host &host, const KernelInterface &interface, Value blocks,
                 ValueRange extras, function_ref<void(Frame &)> skeleton) {
  Program &program = host.program;
  kernel = interface.kernel;
  auto name = getStringAttr(host.takeName());
  if (program.definesKernels) {
    auto module = gpu::GPUModuleOp::create(*this, name);
    name = program.symbols.insert(module);
    if (program.target.hasTensorCores)
      module->setAttr(kHasBFloat, getUnitAttr());
    defineKernel(module, interface, extras, skeleton);
    declareCallees(module, program.symbols);
  }

  Values slots = interface.getSlots(extras);
  int32_t number = program.tables.addKernel(name, tiling.threads, sharedBytes);
  host.callOrReturn("launch", getI32Type(),
                    {host.i32(number), blocks, host.storeSlots(slots),
                     host.i32(std::ssize(slots))});
}

//===----------------------------------------------------------------------===//
// Threads and warps
//===----------------------------------------------------------------------===//

Int Gpu::getThread() {
  return Int(*this, gpu::ThreadIdOp::create(*this, gpu::Dimension::x)).toI32();
}

/// The shuffle shows `ptxas` that a branch on the number keeps a warp together.
/// It would otherwise add a divergent version of each collective behind it.
Int Gpu::getWarp() {
  if (!warp) {
    InsertionGuard restore(*this);
    setInsertionPointToStart(entry);
    Int own = getThread() / kWarpSize;
    warp = Int(*this, shuffle(own, i32(0))[0]);
  }
  return warp;
}

Int Gpu::getBlockNumber() {
  return {*this, gpu::BlockIdOp::create(*this, gpu::Dimension::x)};
}

void Gpu::barrier() { gpu::BarrierOp::create(*this); }

void Gpu::syncWarp() { NVVM::SyncWarpOp::create(*this, i32(kAllLanes)); }

static Values shuffleWords(Gpu &g, ValueRange tuple, Value lanes,
                           gpu::ShuffleMode mode) {
  Values words = g.toWords(tuple);
  Value width = g.i32(kWarpSize);
  for (Value &word : words)
    word =
        gpu::ShuffleOp::create(g, word, lanes, width, mode).getShuffleResult();
  return g.fromWords(words, tuple.getTypes());
}

Values Gpu::shuffle(ValueRange tuple, Value source) {
  return shuffleWords(*this, tuple, Int(*this, source) & (kWarpSize - 1),
                      gpu::ShuffleMode::IDX);
}

Values Gpu::shuffleUp(ValueRange tuple, Value distance) {
  return shuffleWords(*this, tuple, distance, gpu::ShuffleMode::UP);
}

Values Gpu::shuffleDown(ValueRange tuple, Value distance) {
  return shuffleWords(*this, tuple, distance, gpu::ShuffleMode::DOWN);
}

Int Gpu::ballot(Value condition) {
  return {*this,
          NVVM::VoteSyncOp::create(*this, getI32Type(), i32(kAllLanes),
                                   condition, NVVM::VoteSyncKind::ballot)};
}

Int Gpu::match(Value key) {
  Value bits = toBits(key);
  return {*this, NVVM::MatchSyncOp::create(*this, getI32Type(), i32(kAllLanes),
                                           bits, NVVM::MatchSyncKind::any)};
}

Int Gpu::matchByte(Int key) {
  Int peers = match(key);
  peers.getDefiningOp()->setAttr(kMatchesByte, getUnitAttr());
  return peers;
}

void Gpu::pause(Value nanoseconds) {
  NVVM::NanosleepOp::create(*this, nanoseconds);
}

//===----------------------------------------------------------------------===//
// Tuples
//===----------------------------------------------------------------------===//

int64_t Gpu::countWords(TypeRange fields) {
  int64_t count = 0;
  for (Type field : fields)
    count += llvm::divideCeil(getBitWidth(field), 32);
  return count;
}

Values Gpu::toWords(ValueRange tuple) {
  Values words;
  for (Value field : tuple) {
    Int bits = toBits(field);
    words.push_back(bits.toI32());
    if (getBitWidth(field.getType()) > 32)
      words.push_back((bits >> 32).toI32());
  }
  return words;
}

Values Gpu::fromWords(ValueRange words, TypeRange fields) {
  auto next = words.begin();
  return llvm::map_to_vector(fields, [&](Type field) {
    Int bits(*this, *next++);
    if (getBitWidth(field) > 32) {
      Int high = Int(*this, *next++).toI64() << 32;
      bits = bits.toI64() | high;
    }
    return fromBits(bits, field);
  });
}

Value Gpu::allocateShared(Type element, int64_t count) {
  Value base = LLVM::AddressOfOp::create(
      *this, getType<LLVM::LLVMPointerType>(kSharedSpace), kSharedMemory);
  Value start =
      advanceBytes(LLVM::AddrSpaceCastOp::create(*this, getPointerType(), base),
                   sharedBytes);
  sharedBytes +=
      static_cast<int32_t>(llvm::alignTo(getStorageSize(element) * count, 16));
  return start;
}

void Gpu::startCopy(Value from, Value to) {
  auto within = [&](unsigned space, Value pointer) -> Value {
    return LLVM::AddrSpaceCastOp::create(
        *this, getType<LLVM::LLVMPointerType>(space), pointer);
  };
  Value source = within(kGlobalSpace, from);
  NVVM::CpAsyncOp::create(*this, within(kSharedSpace, to), source, 16,
                          NVVM::LoadCacheModifierKind::CG, Value());
}

void Gpu::awaitCopies() {
  commitCopies();
  awaitCommitted(0);
}

void Gpu::commitCopies() { NVVM::CpAsyncCommitGroupOp::create(*this); }

void Gpu::awaitCommitted(int pending) {
  NVVM::CpAsyncWaitGroupOp::create(*this, pending);
}

static Type getFour(Type field) {
  return LLVM::LLVMStructType::getLiteral(field.getContext(),
                                          SmallVector<Type>(4, field));
}

static Values unpackFour(Gpu &g, Value all) {
  return llvm::map_to_vector(
      llvm::seq<int64_t>(4), [&](int64_t field) -> Value {
        return LLVM::ExtractValueOp::create(g, all, field);
      });
}

Values Gpu::loadMatrices(Value line, bool isTransposed) {
  Value shared = LLVM::AddrSpaceCastOp::create(
      *this, getType<LLVM::LLVMPointerType>(kSharedSpace), line);
  return unpackFour(
      *this, NVVM::LdMatrixOp::create(*this, getFour(getI32Type()), shared, 4,
                                      isTransposed ? NVVM::MMALayout::col
                                                   : NVVM::MMALayout::row,
                                      getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                                      NVVM::LdStMatrixEltType::B16));
}

Values Gpu::multiplyMatrices(Type half, ValueRange left, ValueRange right,
                             ValueRange totals) {
  auto asPairs = [&](Values words) {
    if (half.isF16())
      for (Value &word : words)
        word = LLVM::BitcastOp::create(*this, VectorType::get(2, half), word);
    return words;
  };
  auto kind = half.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  Values a = asPairs(left);
  Values b = asPairs(right);
  return unpackFour(
      *this, NVVM::MmaOp::create(
                 *this, getFour(getF32Type()), a, b, totals, {16, 8, 16},
                 std::nullopt, std::nullopt, std::array{kind, kind},
                 std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
}

Values Gpu::loadTuple(Value array, Int position, TypeRange fields) {
  int64_t count = countWords(fields);
  Value first = advance(array, getI32Type(), position * count);
  Values words;
  for (int64_t word : llvm::seq(count))
    words.push_back(load(getI32Type(), advance(first, getI32Type(), word)));
  return fromWords(words, fields);
}

void Gpu::storeTuple(ValueRange tuple, Value array, Int position) {
  Values words = toWords(tuple);
  Value first = advance(array, getI32Type(), position * words.size());
  for (auto [number, word] : llvm::enumerate(words))
    store(word, advance(first, getI32Type(), number));
}

Values Gpu::broadcast(TypeRange fields, function_ref<Values()> compute) {
  Value place = allocateTuples(fields, 1);
  Int first = i32(0);
  when(getThread().eq(0), [&] { storeTuple(compute(), place, first); });
  barrier();
  return loadTuple(place, first, fields);
}
