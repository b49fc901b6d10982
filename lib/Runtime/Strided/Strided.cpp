//===- Strided.cpp - Calls whose inputs have strides ----------------------===//
//
// The inputs are validated here against the dense program's signature, so that
// an error names the caller's argument and not one that a version has added.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Strided.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"
#include "Layout.h"

namespace acc::rt {
namespace {

/// An input that must leave the host anyway is copied with its gaps if they add
/// little, since one plain copy is quicker than picking out the elements.
constexpr int64_t kMaxSpanRatio = 2;
constexpr int64_t kNegligibleBytes = int64_t{64} << 10;

/// An input that is not dense.
struct Strided {
  size_t index;
  Layout layout;
  /// Whether the program gets a dense copy that is made on the host.
  bool isPacked;
};

bool needsPacking(const Versions &versions, const acc_array &array,
                  const Layout &layout, HostInputs host, Subject subject) {
  bool isOnHost = array.memory == ACC_MEMORY_HOST;
  if (versions.canCompile())
    return isOnHost && host == HostInputs::Copied &&
           layout.countSpannedBytes() >
               (kMaxSpanRatio * countBytes(array)) + kNegligibleBytes;
  if (isOnHost || versions.getDense().getExecutable().target == Target::Cpu)
    return true;
  throw mismatch(subject,
                 "a dense array, since the program was compiled ahead of time",
                 "a strided one on the device");
}

/// The inputs have valid types.
std::vector<Strided> findStrided(const Versions &versions, StridedInputs inputs,
                                 HostInputs host) {
  Target target = versions.getDense().getExecutable().target;
  std::vector<Strided> found;
  for (size_t i = 0; inputs.strides && i < inputs.arrays.size(); ++i) {
    const acc_array &array = inputs.arrays[i];
    if (isDense(array, inputs.strides[i]))
      continue;
    Subject subject{.noun = "argument", .index = i};
    Layout layout(array, inputs.strides[i], target, subject);
    bool isPacked = needsPacking(versions, array, layout, host, subject);
    found.push_back({i, std::move(layout), isPacked});
  }
  return found;
}

Layouts getLayouts(std::span<const Strided> inputs) {
  Layouts layouts;
  for (const Strided &input : inputs) {
    if (input.isPacked)
      continue;
    layouts.resize(input.index, kDenseLayout);
    layouts.push_back(input.layout.getName());
  }
  return layouts;
}

} // namespace

std::shared_ptr<const Program>
chooseVersion(Versions &versions, StridedInputs inputs, HostInputs host) {
  validateTypes(inputs.arrays, versions.getDense());
  return versions.get(getLayouts(findStrided(versions, inputs, host)));
}

DenseCall::DenseCall(Versions &versions, StridedInputs inputs, HostInputs host,
                     Device &device) {
  DeviceScope scope(device);
  validateTarget(versions.getDense(), device);
  validateInputs(inputs.arrays, versions.getDense(), device);
  arguments.assign(inputs.arrays.begin(), inputs.arrays.end());

  std::vector<Strided> strided = findStrided(versions, inputs, host);
  for (const auto &[index, layout, isPacked] : strided) {
    layout.validateAddresses();
    if (!isPacked) {
      passInPlace(index, layout);
      continue;
    }
    arguments[index].data = packed.emplace_back(layout.pack()).get();
    arguments[index].memory = ACC_MEMORY_HOST;
  }
  program = versions.get(getLayouts(strided));
}

/// Follows the signature that the pass `acc-read-strided` leaves.
void DenseCall::passInPlace(size_t index, const Layout &layout) {
  arguments[index].data = nullptr;
  arguments.push_back(layout.getSpan());
  for (int64_t stride : layout.getFreeStrides())
    arguments.push_back({.data = &strides.emplace_front(stride),
                         .dtype = ACC_I64,
                         .memory = ACC_MEMORY_HOST});
}

} // namespace acc::rt
