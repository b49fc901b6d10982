//===- Call.cpp - One run of a host function ------------------------------===//
//
// The host runs ahead of a GPU, so it may hit an error of its own after a
// kernel has failed but before it knows. The kernel's error came first in the
// program, and may be the cause of the other, so that is the one reported.
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include "AccDialect/Runtime/Values.h"

#include <algorithm>
#include <utility>

namespace acc::rt {
namespace {

/// A truncated vector moves out of storage that is at least this large, and
/// this many times its size. The copy is then cheap beside filling the storage.
constexpr int64_t kShrinkBytes = int64_t{1} << 20;
constexpr int64_t kShrinkRatio = 16;

acc_status toStatus(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::Index:
    return ACC_ERROR_INDEX;
  case ErrorKind::Size:
    return ACC_ERROR_SIZE;
  case ErrorKind::Division:
    return ACC_ERROR_DIVISION;
  case ErrorKind::Overflow:
    return ACC_ERROR_OVERFLOW;
  }
  return ACC_ERROR_INTERNAL;
}

void substitute(std::string &text, std::string_view field, int64_t value) {
  for (size_t at = text.find(field); at != std::string::npos;
       at = text.find(field, at))
    text.replace(at, field.size(), std::to_string(value));
}

} // namespace

Call::Call(Context &context, const Program &program, Stream stream)
    : context(context), device(context.getDevice()),
      executable(program.getExecutable()),
      loaded(context.load(program, stream)), stream(stream),
      batcher(context, loaded.getGraphs(), stream),
      heap(context, batcher, stream) {
  for (const Routine &routine : executable.routines)
    routines.push_back(context.getRoutine(routine.name));
}

Call::~Call() {
  cleanUp([&] { batcher.flush(); });
  cleanUp([&] {
    if (!isFinished && !device.isCapturing(stream))
      device.synchronize(stream);
    if (!channel)
      return;
    relay.reset();
    if (!isFinished || channel->getInterruptWord())
      channel->markDirty();
    context.returnChannel(std::move(channel));
  });
}

void Call::offerOutput(size_t result, const acc_array &output) {
  outputs.resize(executable.signature.results.size());
  outputs[result] = &output;
}

void Call::invoke(const Slot *arguments, Slot *results) {
  executable.entry(this, arguments, results);
  // A fault of the device or the compiler is never hidden behind a check.
  bool isFault = error && (error->getStatus() == ACC_ERROR_DEVICE ||
                           error->getStatus() == ACC_ERROR_INTERNAL);
  if (!isFault)
    awaitChecks();
  if (error)
    throw Error(*error);
}

void Call::finish() {
  if (size_t leaked = heap.countArrays())
    throw Error(ACC_ERROR_INTERNAL,
                "internal error: the program did not release ",
                pluralize(leaked, "array"));
  isFinished = true;
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

Array &Call::allocate(const acc_array &shape, int32_t result, Array *donor) {
  if (result >= 0 && result < std::ssize(outputs)) {
    const acc_array *&output = outputs[result];
    if (output && countBytes(*output) == countBytes(shape)) {
      acc_array view = shape;
      view.data = std::exchange(output, nullptr)->data;
      return heap.borrow(view, Ownership::Output);
    }
  }
  if (donor && donor->isPrivate() &&
      countBytes(donor->getView()) == countBytes(shape))
    return heap.alias(*donor, shape);
  return heap.allocate(shape);
}

void Call::clear(Array &array, int64_t bytes) {
  if (bytes < 0 || bytes > array.storage->bytes)
    throw Error(ACC_ERROR_INTERNAL, "internal error: clearing ", bytes,
                " bytes of a ", describe(array.getView()));
  if (bytes > 0)
    batcher.clear(array.data, bytes);
}

Array &Call::own(Array &array) {
  if (!array.isUnique() || array.storage->ownership == Ownership::ReadOnly)
    return heap.copy(array, array.getView());
  array.window.clear();
  return array;
}

Array &Call::truncate(Array &array, int64_t length) {
  acc_array shape = array.getView();
  if (length < 0 || length > shape.extents[0])
    throw Error(ACC_ERROR_INTERNAL, "internal error: truncating a ",
                describe(shape), " to ", length);
  shape.extents[0] = length;
  int64_t capacity = array.storage->bytes;
  if (capacity >= kShrinkBytes && countBytes(shape) <= capacity / kShrinkRatio)
    return heap.copy(array, shape);
  Array &result = heap.alias(array, shape);
  heap.release(array);
  return result;
}

Array &Call::getConstant(int32_t index) {
  acc_type type = toType(executable.constants.at(index).type);
  acc_array view = makeArray(type.dtype, getExtents(type));
  view.data = loaded.getConstant(index);
  return heap.borrow(view, Ownership::ReadOnly);
}

void Call::download(void *host, const void *data, int64_t bytes) {
  device.checkCanWait(stream,
                      "read a value that the program needs on the host");
  batcher.flush();
  if (bytes > 0)
    device.copy(host, data, bytes, Direction::DeviceToHost, stream);
  device.synchronize(stream);
  pollChecks();
}

/// A loop that reads a table need not wait for the device in each turn.
Slot Call::read(Array &array, int64_t offset) {
  constexpr int64_t kWindowBytes = 4096;
  int64_t size = getElementSize(array.dtype);
  acc_array view = array.getView();
  if (offset < 0 || offset >= countBytes(view) / size)
    throw Error(ACC_ERROR_INDEX, "element ", offset, " is outside a ",
                describe(view));
  Slot value = 0;
  char *data = static_cast<char *>(array.data);
  if (device.sharesHostMemory()) {
    download(&value, data + (offset * size), size);
    return value;
  }
  int64_t start = offset * size / kWindowBytes * kWindowBytes;
  if (array.window.empty() || array.windowStart != start) {
    array.window.resize(std::min(kWindowBytes, countBytes(view) - start));
    array.windowStart = start;
    download(array.window.data(), data + start, std::ssize(array.window));
  }
  std::copy_n(&array.window[(offset * size) - start], size,
              reinterpret_cast<char *>(&value));
  return value;
}

void Call::trace(int32_t site, const Array &array) {
  acc_array view = array.getView();
  std::vector<char> elements;
  if (device.sharesHostMemory()) {
    pollChecks();
  } else {
    elements.resize(countBytes(view));
    download(elements.data(), view.data, std::ssize(elements));
    view.data = elements.data();
  }
  const std::string &message = executable.sites.at(site).message;
  if (!message.empty())
    std::fprintf(stderr, "%s: ", message.c_str());
  print(stderr, view, /*shorten=*/false);
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

Error Call::describeFailure(int32_t site, int64_t first, int64_t second) const {
  const Site &check = executable.sites.at(site);
  std::string message = check.message;
  substitute(message, "{0}", first);
  substitute(message, "{1}", second);
  return Error(toStatus(check.kind), message).at(check.location);
}

FailureRecord *Call::getFailureRecord() {
  if (!channel) {
    device.checkCanWait(stream, "report the checks in the program's kernels; "
                                "compile it unchecked to drop them");
    channel = context.takeChannel();
    if (interrupter)
      relay.emplace(*interrupter, channel->getInterruptWord());
  }
  return channel->getRecord();
}

FailureRecord *Call::getInterruptRecord() {
  bool isWatched = channel || (interrupter && !device.isCapturing(stream));
  return isWatched ? getFailureRecord() : nullptr;
}

void Call::pollChecks() const {
  // This comes first, as checks may fail on what an interrupted loop has left.
  if (interrupter)
    interrupter->check();
  if (!channel)
    return;
  if (std::optional<FailureReport> report = channel->poll())
    throw describeFailure(report->sitePlusOne - 1, report->values[0],
                          report->values[1]);
}

void Call::awaitChecks() {
  batcher.flush();
  if (endOfChecks)
    endOfChecks->wait();
  else if (channel)
    device.synchronize(stream);
  pollChecks();
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Before a launch. An event spares the host the wait for a large kernel that
/// has no checks, which is one that is not given the record.
void Call::noteChecks(int64_t blocks, std::span<const Slot> slots) {
  if (!channel)
    return;
  if (std::ranges::count(slots, std::bit_cast<Slot>(channel->getRecord())) > 0)
    endOfChecks.reset();
  else if (!endOfChecks && !batcher.isHolding() &&
           blocks >= device.getInfo().processors)
    endOfChecks = device.recordEvent(stream);
}

void Call::launch(int32_t kernel, int64_t blocks, std::span<const Slot> slots) {
  pollChecks();
  if (blocks < 0 || blocks > INT32_MAX)
    throw Error(ACC_ERROR_INTERNAL, "internal error: launching ",
                executable.kernels.at(kernel).name, " on ", blocks, " blocks");
  if (blocks == 0)
    return;
  context.countLaunch();
  noteChecks(blocks, slots);
  if (std::ssize(slots) <= kMaxKernelParameters)
    batcher.launch(loaded.getKernel(kernel), blocks, slots);
  else
    launchSpilling(loaded.getKernel(kernel), blocks, slots);
}

void Call::launchSpilling(Kernel &kernel, int64_t blocks,
                          std::span<const Slot> slots) {
  std::span<const Slot> rest = slots.subspan(kMaxKernelParameters - 1);
  std::array extents{std::ssize(rest)};
  Array &spill = heap.allocate(makeArray(ACC_I64, extents));
  batcher.flush();
  device.write(spill.data, rest.data(), spill.storage->bytes, stream);

  std::array<Slot, kMaxKernelParameters> parameters;
  std::copy_n(slots.begin(), kMaxKernelParameters - 1, parameters.begin());
  parameters.back() = std::bit_cast<Slot>(spill.data);
  kernel.launch(blocks, parameters, stream);
  heap.release(spill);
}

void Call::multiply(const MatrixProduct &product) {
  pollChecks();
  context.countLaunch();
  std::array extents{Blas::kWorkspaceBytes};
  Array &workspace = heap.allocate(makeArray(ACC_I8, extents));
  batcher.flush();
  device.getBlas()->multiply(product, workspace.data, stream);
  heap.release(workspace);
}

Array &Call::transform(Array &array, bool isInverse, int32_t result) {
  pollChecks();
  context.countLaunch();
  acc_array view = array.getView();
  int64_t pointBytes = 2 * getElementSize(view.dtype);
  int64_t length = view.extents[view.rank - 2];
  Array &transformed = allocate(view, result, nullptr);

  // An input may be aligned only for its parts.
  ++array.references;
  Array &source = std::bit_cast<int64_t>(array.data) % pointBytes == 0
                      ? array
                      : heap.copy(array, view);
  Array *workspace = nullptr;
  auto borrow = [&](int64_t bytes) {
    workspace = &heap.allocate(makeArray(ACC_I8, std::array{bytes}));
    return workspace->data;
  };
  batcher.flush();
  device.getFft()->transform({.rows = countBytes(view) / pointBytes / length,
                              .length = length,
                              .isDouble = view.dtype == ACC_F64},
                             isInverse, source.data, transformed.data, borrow,
                             stream);
  heap.release(source);
  if (workspace)
    heap.release(*workspace);
  return transformed;
}

void Call::runTask(Task task, const Slot *slots, int64_t count, int64_t grain) {
  if (count > 0) {
    context.countLaunch();
    device.runTask(task, slots, count, grain);
  }
  pollChecks();
}

} // namespace acc::rt
