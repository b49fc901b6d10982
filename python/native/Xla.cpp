//===- Xla.cpp - Running programs as custom calls of XLA ------------------===//
//
// A custom call has one attribute, the name of a program that Python compiled
// while JAX lowered the call. XLA owns the inputs and the outputs, and gives
// the stream. The handler runs on XLA's threads, and never takes the GIL.
//
//===----------------------------------------------------------------------===//

#include "Xla.h"

#ifdef ACC_HAS_XLA
#include <xla/ffi/api/c_api.h>
#endif

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace acc::python {
namespace {

struct Offer {
  acc_context *context;
  const acc_program *program;
};

class Offers {
public:
  using Key = std::pair<std::string, int32_t>;

  /// It is never destroyed, since XLA's threads may outlast `main`.
  static Offers &get() {
    static auto *offers = new Offers();
    return *offers;
  }

  void add(Key key, Offer offer) {
    std::scoped_lock lock(mutex);
    offers.emplace(std::move(key), offer);
  }

  std::optional<Offer> find(const Key &key) {
    std::scoped_lock lock(mutex);
    auto found = offers.find(key);
    return found == offers.end() ? std::nullopt : std::optional(found->second);
  }

private:
  std::mutex mutex;
  std::map<Key, Offer> offers;
};

#ifdef ACC_HAS_XLA

XLA_FFI_Error *fail(const XLA_FFI_CallFrame &frame, XLA_FFI_Error_Code code,
                    const char *message) {
  XLA_FFI_Error_Create_Args error{.struct_size =
                                      XLA_FFI_Error_Create_Args_STRUCT_SIZE,
                                  .message = message,
                                  .errc = code};
  return frame.api->XLA_FFI_Error_Create(&error);
}

XLA_FFI_Error_Code toErrorCode(acc_status status) {
  switch (status) {
  case ACC_ERROR_INDEX:
  case ACC_ERROR_OVERFLOW:
    return XLA_FFI_Error_Code_OUT_OF_RANGE;
  case ACC_ERROR_INVALID_ARGUMENT:
  case ACC_ERROR_SIZE:
  case ACC_ERROR_DIVISION:
    return XLA_FFI_Error_Code_INVALID_ARGUMENT;
  case ACC_ERROR_OUT_OF_MEMORY:
    return XLA_FFI_Error_Code_RESOURCE_EXHAUSTED;
  default:
    return XLA_FFI_Error_Code_INTERNAL;
  }
}

/// XLA asks a handler for its version by calling it with an extension.
bool answerMetadata(const XLA_FFI_CallFrame &frame) {
  XLA_FFI_Extension_Base *extension = frame.extension_start;
  if (!extension || extension->type != XLA_FFI_Extension_Metadata)
    return false;
  XLA_FFI_Metadata &metadata =
      *reinterpret_cast<XLA_FFI_Metadata_Extension *>(extension)->metadata;
  metadata.api_version = {.struct_size = XLA_FFI_Api_Version_STRUCT_SIZE,
                          .major_version = XLA_FFI_API_MAJOR,
                          .minor_version = XLA_FFI_API_MINOR};
  // A call may wait for its stream, so XLA must not capture it in a graph.
  metadata.traits = 0;
  metadata.state_type_id = {};
  return true;
}

XLA_FFI_Error *locate(const XLA_FFI_CallFrame &frame, int32_t &device,
                      acc_stream &stream) {
  XLA_FFI_DeviceOrdinal_Get_Args ordinal{
      .struct_size = XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE,
      .ctx = frame.ctx};
  if (XLA_FFI_Error *error = frame.api->XLA_FFI_DeviceOrdinal_Get(&ordinal))
    return error;
  XLA_FFI_Stream_Get_Args current{
      .struct_size = XLA_FFI_Stream_Get_Args_STRUCT_SIZE, .ctx = frame.ctx};
  XLA_FFI_Error *error = frame.api->XLA_FFI_Stream_Get(&current);
  device = ordinal.device_ordinal;
  stream = current.stream;
  return error;
}

/// The program was traced for these buffers, so it has their dtypes and ranks.
std::vector<acc_array> view(std::span<void *> buffers, acc_memory memory,
                            const acc_program *program, const auto &getType) {
  std::vector<acc_array> arrays;
  arrays.reserve(buffers.size());
  for (void *each : buffers) {
    const auto &buffer = *static_cast<const XLA_FFI_Buffer *>(each);
    const acc_type &type = *getType(program, arrays.size());
    arrays.push_back({.data = buffer.data,
                      .dtype = type.dtype,
                      .memory = memory,
                      .rank = type.rank});
    std::copy_n(buffer.dims, type.rank, arrays.back().extents);
  }
  return arrays;
}

template <acc_memory Memory>
XLA_FFI_Error *handle(XLA_FFI_CallFrame *frame) {
  if (answerMetadata(*frame))
    return nullptr;
  int32_t device = -1;
  acc_stream stream = nullptr;
  if constexpr (Memory == ACC_MEMORY_DEVICE)
    if (XLA_FFI_Error *error = locate(*frame, device, stream))
      return error;

  const auto &name = *static_cast<XLA_FFI_ByteSpan *>(frame->attrs.attrs[0]);
  std::optional<Offer> offer =
      Offers::get().find({std::string(name.ptr, name.len), device});
  if (!offer)
    return fail(*frame, XLA_FFI_Error_Code_NOT_FOUND,
                "a function of acc's runs only in the process that traced it");

  std::vector<acc_array> inputs =
      view(std::span(frame->args.args, frame->args.size), Memory,
           offer->program, acc_program_argument);
  std::vector<acc_array> outputs =
      view(std::span(frame->rets.rets, frame->rets.size), Memory,
           offer->program, acc_program_result);
  acc_status status =
      acc_run(offer->context, offer->program, stream, inputs.data(),
              inputs.size(), outputs.data(), nullptr, outputs.size());
  return status == ACC_OK ? nullptr
                          : fail(*frame, toErrorCode(status), acc_last_error());
}

#endif // ACC_HAS_XLA

} // namespace

void offerToXla(const std::string &name, int32_t device, acc_context *context,
                const acc_program *program) {
  Offers::get().add({name, device}, {context, program});
}

void *getXlaHandler(bool isForGpu) {
#ifdef ACC_HAS_XLA
  return reinterpret_cast<void *>(isForGpu ? handle<ACC_MEMORY_DEVICE>
                                           : handle<ACC_MEMORY_HOST>);
#else
  return nullptr;
#endif
}

} // namespace acc::python
