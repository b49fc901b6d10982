//===- DLPack.cpp - Exchanging arrays with other libraries ----------------===//
//
// nanobind declares DLPack's tensor. The structs around it are laid out here,
// as version 1 of its ABI has them.
//
//===----------------------------------------------------------------------===//

#include "Handles.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace acc::python {
namespace {

using Tensor = nb::dlpack::dltensor;
using Code = nb::dlpack::dtype_code;

enum DeviceType : int32_t { Cpu = 1, Cuda = 2, Pinned = 3, Managed = 13 };
constexpr uint64_t kIsCopied = 2;

struct Legacy {
  static constexpr const char *kName = "dltensor";
  static constexpr const char *kUsedName = "used_dltensor";
  Tensor tensor;
  void *manager;
  void (*deleter)(Legacy *);
};

struct Versioned {
  static constexpr const char *kName = "dltensor_versioned";
  static constexpr const char *kUsedName = "used_dltensor_versioned";
  uint32_t major = 1, minor = 0;
  void *manager;
  void (*deleter)(Versioned *);
  uint64_t flags;
  Tensor tensor;
};

struct ExchangeApi {
  uint32_t major, minor;
  void *olderApi, *allocate, *toManaged, *fromManaged;
  int (*describe)(void *object, Tensor *tensor);
  int (*getCurrentStream)(int32_t deviceType, int32_t device, void **stream);
};

/// In the order of `acc_dtype`.
constexpr std::array kCodes{
    Code::Bool,  Code::Int,    Code::Int,   Code::Int,     Code::Int,
    Code::Float, Code::Bfloat, Code::Float, Code::Float,   Code::UInt,
    Code::UInt,  Code::UInt,   Code::UInt,  Code::Complex, Code::Complex};

nb::dlpack::dtype toDLPack(acc_dtype dtype) {
  return {static_cast<uint8_t>(kCodes[dtype]),
          static_cast<uint8_t>(8 * acc_dtype_size(dtype)), 1};
}

bool isDense(const Tensor &tensor) {
  if (!tensor.strides ||
      std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0)
    return true;
  int64_t expected = 1;
  for (int32_t axis = tensor.ndim; axis-- > 0; expected *= tensor.shape[axis])
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected)
      return false;
  return true;
}

/// CuPy divides a negative stride in bytes as if it were unsigned. Going back
/// to bytes in arithmetic that wraps undoes that.
int64_t repairStride(int64_t stride, acc_dtype dtype) {
  uint64_t size = acc_dtype_size(dtype);
  return static_cast<int64_t>(stride * size) / static_cast<int64_t>(size);
}

/// Returns null, or why acc cannot take the tensor.
const char *describe(const Tensor &tensor, Elements &elements) {
  auto &[array, device, strides, isTracked] = elements;
  size_t dtype = 0;
  while (dtype < kCodes.size() &&
         toDLPack(static_cast<acc_dtype>(dtype)) != tensor.dtype)
    ++dtype;
  if (dtype == kCodes.size())
    return "the array's dtype is not supported; use bool or numbers";
  if (tensor.ndim > ACC_MAX_RANK)
    return "an array has at most 8 axes";
  int32_t type = tensor.device.device_type;
  bool isOnHost = type == Cpu || type == Pinned;
  if (!isOnHost && type != Cuda && type != Managed)
    return "the array is neither on the host nor on a CUDA device";

  device = isOnHost ? kHost : tensor.device.device_id;
  array = {.data = static_cast<char *>(tensor.data) + tensor.byte_offset,
           .dtype = static_cast<acc_dtype>(dtype),
           .memory = isOnHost ? ACC_MEMORY_HOST : ACC_MEMORY_DEVICE,
           .rank = tensor.ndim};
  std::copy_n(tensor.shape, tensor.ndim, array.extents);
  if (!isDense(tensor))
    for (int32_t axis = 0; axis < tensor.ndim; ++axis)
      strides.push_back(repairStride(tensor.strides[axis], array.dtype));
  return nullptr;
}

template <typename Managed>
View take(nb::handle capsule) {
  auto *managed = static_cast<Managed *>(
      PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (!managed)
    throw nb::python_error();
  if constexpr (std::is_same_v<Managed, Versioned>)
    if (managed->major != 1)
      throw nb::buffer_error("expected version 1 of DLPack");

  View view;
  if (const char *problem = describe(managed->tensor, view))
    throw nb::type_error(problem);
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  view.lender = {managed, [](Managed *lent) {
                   if (lent->deleter)
                     lent->deleter(lent);
                 }};
  return view;
}

template <typename Managed>
struct Loan : Managed {
  std::array<int64_t, ACC_MAX_RANK> strides;

  /// A consumer may call this on any thread, and after Python has ended.
  static void end(Managed *managed) {
    if (Py_IsInitialized()) {
      nb::gil_scoped_acquire locked;
      Py_DECREF(static_cast<PyObject *>(managed->manager));
    }
    delete static_cast<Loan *>(managed);
  }

  static void endIfUnused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, Managed::kName))
      end(static_cast<Managed *>(
          PyCapsule_GetPointer(capsule, Managed::kName)));
  }
};

template <typename Managed>
nb::object lend(nb::handle owner, uint64_t flags) {
  View &view = nb::cast<View &>(owner);
  acc_array &array = view.array;
  auto *loan = new Loan<Managed>();
  int64_t stride = 1;
  for (int32_t axis = array.rank; axis-- > 0; stride *= array.extents[axis])
    loan->strides[axis] = stride;
  loan->tensor = {
      .data = array.data,
      .device = {view.device == kHost ? Cpu : Cuda, std::max(view.device, 0)},
      .ndim = array.rank,
      .dtype = toDLPack(array.dtype),
      .shape = array.extents,
      .strides = loan->strides.data()};
  loan->manager = owner.inc_ref().ptr();
  loan->deleter = Loan<Managed>::end;
  if constexpr (std::is_same_v<Managed, Versioned>)
    loan->flags = flags;
  PyObject *capsule = PyCapsule_New(static_cast<Managed *>(loan),
                                    Managed::kName, Loan<Managed>::endIfUnused);
  if (!capsule) {
    Loan<Managed>::end(loan);
    throw nb::python_error();
  }
  return nb::steal(capsule);
}

/// What is known of another library's class of arrays.
struct Lender {
  /// Null unless the class has DLPack's C exchange API, and means no more than
  /// its elements.
  const ExchangeApi *api = nullptr;
  /// PyTorch's methods that tell of an operation which is still pending.
  nb::handle isNegated, isConjugated;
};

Lender examine(nb::handle type) {
  constexpr const char *kCapsuleName = "dlpack_exchange_api";
  nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), kCapsuleName) ||
      !nb::module_::import_("acc.subclasses")
           .attr("find_override")(type)
           .is_none())
    return {};
  return {static_cast<const ExchangeApi *>(
              PyCapsule_GetPointer(capsule.ptr(), kCapsuleName)),
          nb::getattr(type, "is_neg", nb::none()).release(),
          nb::getattr(type, "is_conj", nb::none()).release()};
}

/// A class that has been examined is never freed.
Lender findLender(nb::handle type) {
  static std::unordered_map<PyObject *, Lender> lenders;
  if (auto found = lenders.find(type.ptr()); found != lenders.end())
    return found->second;
  return lenders.emplace(type.inc_ref().ptr(), examine(type)).first->second;
}

bool isPending(nb::handle object, nb::handle test) {
  return !test.is_none() && !test(object).is(Py_False);
}

bool isTracked(nb::handle object) {
  static nb::handle name = PyUnicode_InternFromString("requires_grad");
  return nb::getattr(object, name, nb::none()).is(Py_True);
}

bool isAligned(const acc_array &array) {
  return reinterpret_cast<uintptr_t>(array.data) %
             acc_dtype_size(array.dtype) ==
         0;
}

/// nanobind refuses swapped bytes, and strides that are not whole elements.
bool borrowFromNumPy(nb::handle object, Elements &elements) {
  nb::ndarray<nb::ro> array;
  if (!nb::try_cast(object, array, /*convert=*/false))
    return false;
  Tensor tensor{.data = const_cast<void *>(array.data()),
                .device = {Cpu, 0},
                .ndim = static_cast<int32_t>(array.ndim()),
                .dtype = array.dtype(),
                .shape = const_cast<int64_t *>(array.shape_ptr()),
                .strides = const_cast<int64_t *>(array.stride_ptr())};
  return !describe(tensor, elements) && isAligned(elements.array);
}

} // namespace

View importCapsule(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), Versioned::kName)
             ? take<Versioned>(capsule)
             : take<Legacy>(capsule);
}

nb::object exportCapsule(nb::handle view, bool isVersioned, bool isCopy) {
  return isVersioned ? lend<Versioned>(view, isCopy ? kIsCopied : 0)
                     : lend<Legacy>(view, 0);
}

bool borrowDirectly(nb::handle object, Elements &elements, acc_stream &stream) {
  static nb::handle numpyArray =
      nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  if (object.type().is(numpyArray))
    return borrowFromNumPy(object, elements);

  Lender lender = findLender(object.type());
  const ExchangeApi *api = lender.api;
  if (!api || isPending(object, lender.isNegated))
    return false;
  elements.isTracked = isTracked(object);
  Tensor tensor;
  if (api->major == 1 && api->describe &&
      api->describe(object.ptr(), &tensor) == 0 &&
      !describe(tensor, elements) && isAligned(elements.array) &&
      !(tensor.dtype.code == static_cast<uint8_t>(Code::Complex) &&
        isPending(object, lender.isConjugated)) &&
      (elements.device == kHost ||
       api->getCurrentStream(Cuda, elements.device, &stream) == 0))
    return true;
  // The general protocol will meet the same problem, and report it.
  PyErr_Clear();
  return false;
}

} // namespace acc::python
