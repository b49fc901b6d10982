//===- TorchPool.cpp - A context that allocates from PyTorch --------------===//
//
// Each block is a tensor of bytes, made through the stable C functions of
// PyTorch's aoti_torch/c/shim.h. They need neither its headers nor the GIL.
//
//===----------------------------------------------------------------------===//

#include "TorchPool.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <unordered_map>

namespace acc::python {
namespace {

/// This thread's tensors, by the address of their elements.
thread_local std::unordered_map<void *, void *> tensors;

class Pool {
public:
  Pool(const acc_device_info &device, const char *path)
      : library(dlopen(path, RTLD_LAZY | RTLD_NOLOAD)), ordinal(device.ordinal),
        kind(find<int32_t()>(device.target == ACC_TARGET_CUDA
                                 ? "aoti_torch_device_type_cuda"
                                 : "aoti_torch_device_type_cpu")()) {}

  void *allocate(int64_t bytes) const {
    int64_t stride = 1;
    void *tensor = nullptr, *data = nullptr;
    if (create(1, &bytes, &stride, byteType, kind, ordinal, &tensor) != 0)
      return nullptr;
    getData(tensor, &data);
    tensors.emplace(data, tensor);
    return data;
  }

  void deallocate(void *data) const {
    if (auto own = tensors.extract(data))
      destroy(own.mapped());
  }

private:
  template <typename Function>
  Function *find(const char *name) const {
    void *address = library ? dlsym(library, name) : nullptr;
    if (!address)
      throw std::runtime_error(std::string("PyTorch has no function ") + name);
    return reinterpret_cast<Function *>(address);
  }

  using Create = int32_t(int64_t rank, const int64_t *extents,
                         const int64_t *strides, int32_t dtype, int32_t kind,
                         int32_t ordinal, void **tensor);
  using GetData = int32_t(void *tensor, void **data);
  using Destroy = int32_t(void *tensor);

  void *library;
  int32_t ordinal, kind;
  int32_t byteType = find<int32_t()>("aoti_torch_dtype_uint8")();
  Create *create = find<Create>("aoti_torch_empty_strided");
  GetData *getData = find<GetData>("aoti_torch_get_data_ptr");
  Destroy *destroy = find<Destroy>("aoti_torch_delete_tensor_object");
};

} // namespace

acc_context *getTorchContext(const Context &context) {
  if (context.forTorch)
    return context.forTorch;
  const acc_device_info &device = context.info;
  nb::str path = nb::module_::import_("torch._C").attr("__file__");
  auto allocate = [](void *pool, size_t bytes, acc_stream) {
    return static_cast<Pool *>(pool)->allocate(static_cast<int64_t>(bytes));
  };
  auto deallocate = [](void *pool, void *data, size_t, acc_stream) {
    static_cast<Pool *>(pool)->deallocate(data);
  };
  // Like any context of Python's, it lasts as long as the process.
  acc_context_options options{
      .size = sizeof(options),
      .target = device.target,
      .device = device.ordinal,
      .allocator = {new Pool(device, path.c_str()), allocate, deallocate}};
  check(acc_context_create(&options, &context.forTorch));
  return context.forTorch;
}

void *takeTensor(const acc_array &result) {
  auto own = tensors.extract(result.data);
  return own ? own.mapped() : nullptr;
}

} // namespace acc::python
