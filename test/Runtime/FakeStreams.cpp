//===- FakeStreams.cpp - The fake driver: streams and kernels -------------===//
//
// Built with `FAKE_CUDA_OLD`, it lacks what came after CUDA 11.2.
//
//===----------------------------------------------------------------------===//

#include "FakeState.h"

#include <array>
#include <cstring>
#include <list>
#include <optional>
#include <utility>

using namespace fake;

namespace {

struct Graph {
  std::vector<Work> work;
  std::vector<std::shared_ptr<void>> userObjects;
  bool isSpoilt = false;
};

struct Queue {
  void runUpTo(uint64_t position) {
    while (done < position && !isRunning) {
      Work next = std::move(work.front());
      work.pop_front();
      isRunning = true;
      next();
      isRunning = false;
      ++done;
    }
  }

  std::deque<Work> work;
  uint64_t enqueued = 0, done = 0;
  bool isRunning = false;
};

} // namespace

// NOLINTBEGIN(readability-identifier-naming)

struct CUstream_st {
  unsigned flags = 0;
  int priority = 0;
  unsigned long long id = 0;
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  CUgraph capture = nullptr;
  cuuint64_t captureId = 0;
};
struct CUevent_st {
  std::shared_ptr<Queue> queue;
  uint64_t position = 0;
  bool isCaptured = false;
};
struct CUgraph_st : std::shared_ptr<Graph> {};
struct CUgraphExec_st : Graph {
  std::optional<unsigned long long> streamId;
};
struct CUuserObject_st : std::shared_ptr<void> {};
struct CUfunc_st : std::string {};
struct CUmod_st : CUfunc_st {};

// NOLINTEND(readability-identifier-naming)

namespace {

thread_local CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;
std::set<CUstream> streams;
uint64_t lastId = 2;
/// These outlive their threads, as their work does.
std::list<CUstream_st> perThreadStreams;

CUstream_st &get(CUstream stream) {
  static std::array<CUstream_st, 2> defaults{{{.id = 1}, {.id = 2}}};
  if (stream == CU_STREAM_PER_THREAD) {
    thread_local CUstream_st &own =
        perThreadStreams.emplace_back(CUstream_st{.id = ++lastId});
    return own;
  }
  if (stream) {
    require(streams.contains(stream), "a stream is live");
    return *stream;
  }
  // What comes next on the legacy stream follows the work of each thread's.
  CUstream_st &legacy = defaults.at(getContext()->device);
  for (const CUstream_st &each : perThreadStreams) {
    legacy.queue->work.emplace_back(
        [queue = each.queue, position = each.queue->enqueued] {
          queue->runUpTo(position);
        });
    ++legacy.queue->enqueued;
  }
  return legacy;
}

void finishAll() {
  finish(nullptr);
  for (CUstream stream : streams)
    finish(stream);
}

/// Returns whether there was one.
bool spoilCaptures() {
  bool found = false;
  for (CUstream stream : streams)
    if (stream->capture)
      found = (*stream->capture)->isSpoilt = true;
  return found;
}

/// Both kernels take a count, then pointers to the input, the output and one
/// more.
void runTwin(const std::string &name, CUcontext context,
             const std::array<uint64_t, 4> &slots) {
  auto [count, from, to, extra] = slots;
  requireMemory(from, 4 * count, context);
  requireMemory(to, 4 * count, context);
  requireMemory(extra, 4, context);
  auto at = [](uint64_t address) {
    return reinterpret_cast<int32_t *>(address);
  };
  bool adds = name == "add";
  for (uint64_t i = 0; i < count; ++i)
    at(to)[i] = adds ? at(from)[i] + *at(extra) : at(from)[count - 1 - i];
  if (!adds)
    require((*at(extra))++ == 0, "a barrier starts from zero");
}

Work bindKernel(const std::string &name, unsigned blocks, unsigned threads,
                void **parameters) {
  controls.lastGrid = blocks;
  auto read = [&](size_t i) { return *static_cast<uint64_t *>(parameters[i]); };
  uint64_t covered = uint64_t{blocks} * threads;
  if (name == "acc_clear")
    return [data = read(0), bytes = std::min(read(1), covered)] {
      requireMemory(data, bytes);
      std::memset(reinterpret_cast<void *>(data), 0, bytes);
    };
  if (name != "add" && name != "reverse")
    return [] {};
  require(name != "add" || read(0) <= covered, "a grid covers its elements");
  std::array slots{read(0), read(1), read(2), read(3)};
  return
      [name, slots, context = getContext()] { runTwin(name, context, slots); };
}

Work bindPlainKernel(const std::string &name, unsigned blocks, unsigned threads,
                     void **parameters) {
  require(name != "reverse", "a grid barrier is launched cooperatively");
  return bindKernel(name, blocks, threads, parameters);
}

} // namespace

bool fake::isCaptured(CUstream stream) { return get(stream).capture; }

void fake::finish(CUstream stream) {
  Queue &queue = *get(stream).queue;
  queue.runUpTo(queue.enqueued);
}

void fake::noteUnsafeCall() {
  if (captureMode != CU_STREAM_CAPTURE_MODE_RELAXED)
    spoilCaptures();
}

CUresult fake::enqueue(CUstream stream, Work work) {
  if (CUgraph graph = get(stream).capture) {
    (*graph)->work.push_back(std::move(work));
  } else {
    get(stream).queue->work.push_back(std::move(work));
    ++get(stream).queue->enqueued;
  }
  return CUDA_SUCCESS;
}

// NOLINTBEGIN(readability-identifier-naming)

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags,
                                    int priority) {
  FAKE_CALL();
  create(stream, {.flags = flags, .priority = priority, .id = ++lastId});
  streams.insert(*stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  Call call(__func__);
  finish(stream);
  streams.erase(stream);
  delete stream;
  --controls.liveObjects;
  return call.result;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
  FAKE_ANSWER(flags, get(stream).flags);
}
CUresult cuStreamGetPriority(CUstream stream, int *priority) {
  FAKE_ANSWER(priority, get(stream).priority);
}

CUresult cuStreamSynchronize(CUstream stream) {
  Call call(__func__);
  if (isCaptured(stream) && spoilCaptures())
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  noteUnsafeCall();
  finish(stream);
  return call.result;
}

CUresult cuCtxSynchronize() {
  Call call(__func__);
  if (spoilCaptures())
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  finishAll();
  return call.result;
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  FAKE_CALL();
  return create(event, {});
}

CUresult cuEventDestroy(CUevent event) { return destroy(__func__, event); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  FAKE_CALL();
  const CUstream_st &from = get(stream);
  *event = {.queue = from.queue,
            .position = from.queue->enqueued,
            .isCaptured = from.capture != nullptr};
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  FAKE_CALL();
  event->queue->runUpTo(event->position);
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  FAKE_CALL();
  require(event->isCaptured == isCaptured(stream),
          "no event crosses the edge of a capture");
  return enqueue(stream,
                 [point = *event] { point.queue->runUpTo(point.position); });
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent, CUevent) {
  FAKE_ANSWER(milliseconds, 1);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *, unsigned,
                            CUjit_option *, void **) {
  FAKE_CALL();
  return controls.refusesPtx ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION
                             : create(module, {});
}

CUresult cuModuleUnload(CUmodule module) { return destroy(__func__, module); }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  module->assign(name);
  FAKE_ANSWER(function, module);
}

CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) {
  return Call(__func__).result;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction,
                                                     int, size_t) {
  FAKE_ANSWER(blocks, kBlocksPerProcessor);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned,
                        unsigned, unsigned threads, unsigned, unsigned,
                        unsigned, CUstream stream, void **parameters, void **) {
  FAKE_CALL();
  return enqueue(stream,
                 bindPlainKernel(*function, blocks, threads, parameters));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned blocks,
                                   unsigned, unsigned, unsigned threads,
                                   unsigned, unsigned, unsigned,
                                   CUstream stream, void **parameters) {
  FAKE_CALL();
  if (blocks > kProcessors * kBlocksPerProcessor)
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  return enqueue(stream, bindKernel(*function, blocks, threads, parameters));
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  std::swap(*mode, captureMode);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  FAKE_CALL();
  for (CUstream other : streams)
    if (!stream && other->capture && other->flags == CU_STREAM_DEFAULT)
      return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  *status = isCaptured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                               : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  FAKE_CALL();
  stream->captureId = ++lastId;
  return create(&stream->capture, {std::make_shared<Graph>()});
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  Call call(__func__);
  *graph = std::exchange(stream->capture, nullptr);
  require(!(**graph)->isSpoilt, "nothing spoils a capture");
  return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned) {
  FAKE_CALL();
  return create(graph, {std::make_shared<Graph>()});
}

CUresult cuGraphInstantiate(CUgraphExec *exec, CUgraph graph,
                            unsigned long long) {
  FAKE_CALL();
  return create(exec, {**graph});
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  FAKE_CALL();
  require(!isCaptured(stream), "no graph is launched into a capture");
  require(exec->streamId.value_or(get(stream).id) == get(stream).id,
          "no graph orders one stream after another");
  exec->streamId = get(stream).id;
  return enqueue(stream, [graph = *exec] {
    for (const Work &work : graph.work)
      work();
  });
}

CUresult cuGraphDestroy(CUgraph graph) { return destroy(__func__, graph); }
CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return destroy(__func__, exec);
}

#ifndef FAKE_CUDA_OLD

extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream stream,
                                              CUstreamCaptureStatus *status,
                                              cuuint64_t *id, CUgraph *graph,
                                              const CUgraphNode **, size_t *) {
  *id = stream->captureId;
  *graph = stream->capture;
  return cuStreamIsCapturing(stream, status);
}

CUresult cuUserObjectCreate(CUuserObject *object, void *data,
                            CUhostFn destructor, unsigned, unsigned) {
  FAKE_CALL();
  return create(object, {std::shared_ptr<void>(data, destructor)});
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned) {
  return destroy(__func__, object);
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned,
                                 unsigned) {
  FAKE_CALL();
  (*graph)->userObjects.push_back(*object);
  delete object;
  --controls.liveObjects;
  return CUDA_SUCCESS;
}

/// A node is one more than its position.
CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph,
                              const CUgraphNode *after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS *launch) {
  FAKE_CALL();
  std::vector<Work> &work = (*graph)->work;
  require(count <= 1 &&
              work.size() == (count ? reinterpret_cast<size_t>(*after) : 0),
          "a graph is a chain");
  work.push_back(bindPlainKernel(*launch->func, launch->gridDimX,
                                 launch->blockDimX, launch->kernelParams));
  *node = reinterpret_cast<CUgraphNode>(work.size());
  return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *launch) {
  FAKE_ANSWER(&exec->work.at(reinterpret_cast<size_t>(node) - 1),
              bindPlainKernel(*launch->func, launch->gridDimX,
                              launch->blockDimX, launch->kernelParams));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
  FAKE_ANSWER(id, get(stream).id);
}

//===----------------------------------------------------------------------===//
// Signals
//===----------------------------------------------------------------------===//

template <typename Word>
static CUresult write(CUstream stream, CUdeviceptr word, Word value) {
  FAKE_CALL();
  return enqueue(stream, [=] { *reinterpret_cast<Word *>(word) = value; });
}

template <typename Word>
static CUresult await(CUstream stream, CUdeviceptr word, Word value,
                      unsigned comparison) {
  FAKE_CALL();
  require(comparison == CU_STREAM_WAIT_VALUE_EQ, "a wait is for equality");
  return enqueue(stream, [=] {
    finishAll();
    require(*reinterpret_cast<Word *>(word) == value, "a wait ends");
  });
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr word,
                              cuuint32_t value, unsigned) {
  return write(stream, word, value);
}
CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr word,
                              cuuint64_t value, unsigned) {
  return write(stream, word, value);
}
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr word,
                             cuuint32_t value, unsigned comparison) {
  return await(stream, word, value, comparison);
}
CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr word,
                             cuuint64_t value, unsigned comparison) {
  return await(stream, word, value, comparison);
}

#endif // FAKE_CUDA_OLD

// NOLINTEND(readability-identifier-naming)
