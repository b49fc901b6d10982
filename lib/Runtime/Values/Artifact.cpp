//===- Artifact.cpp - A compiled program, as bytes ------------------------===//
//
// The version, then each field in order. A number is its bytes on this machine,
// which the host code ties an artifact to anyway. A string or a vector is its
// length, then its items.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Artifact.h"

namespace acc::rt {
namespace {

template <typename T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T>
concept Sequence = requires { typename T::value_type; };
template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

/// Gives `visit` the stored fields of a record. The bindings name every field,
/// so that a new one does not compile until it is dealt with here.
template <typename T>
void visitFields(T &record, auto &visit) {
  if constexpr (Is<T, ValueType>) {
    auto &[element, isUnsigned, isScalar, extents] = record;
    visit(element, isUnsigned, isScalar, extents);
  } else if constexpr (Is<T, Signature>) {
    auto &[arguments, results] = record;
    visit(arguments, results);
  } else if constexpr (Is<T, Site>) {
    auto &[kind, location, message] = record;
    visit(kind, location, message);
  } else if constexpr (Is<T, KernelImage>) {
    auto &[name, threads, sharedBytes, code, function, cooperative] = record;
    visit(name, threads, sharedBytes, code, cooperative);
  } else if constexpr (Is<T, Constant>) {
    auto &[type, bytes] = record;
    visit(type, bytes);
  } else if constexpr (Is<T, Routine>) {
    auto &[name, location, signature] = record;
    visit(name, location, signature);
  } else if constexpr (Is<T, Executable>) {
    auto &[target, signature, entry, sites, kernels, constants, routines, code,
           compileKernel, likelyKernels] = record;
    visit(target, signature, sites, kernels, constants, routines);
  } else {
    auto &[executable, hostCode, kernelSource, warnings, explanation] = record;
    visit(executable, hostCode, kernelSource, warnings, explanation);
  }
}

struct Writer {
  void operator()(const auto &...values) { (write(values), ...); }

  template <typename T>
  void write(const T &value) {
    if constexpr (Number<T>) {
      writeNumbers(&value, 1);
    } else if constexpr (Sequence<T>) {
      write(uint64_t{value.size()});
      if constexpr (Number<typename T::value_type>)
        writeNumbers(value.data(), value.size());
      else
        for (const auto &item : value)
          write(item);
    } else {
      visitFields(value, *this);
    }
  }

  void writeNumbers(const Number auto *numbers, size_t count) {
    bytes.append(reinterpret_cast<const char *>(numbers),
                 count * sizeof(*numbers));
  }

  std::string bytes;
};

struct Reader {
  void operator()(auto &...values) { (read(values), ...); }

  template <typename T>
  void read(T &value) {
    if constexpr (Number<T>) {
      readNumbers(&value, 1);
    } else if constexpr (Sequence<T>) {
      uint64_t length = 0;
      read(length);
      // Each item takes a byte at least.
      value.resize(has(length) ? length : 0);
      if constexpr (Number<typename T::value_type>)
        readNumbers(value.data(), value.size());
      else
        for (auto &item : value)
          read(item);
    } else {
      visitFields(value, *this);
    }
  }

  void readNumbers(Number auto *numbers, size_t count) {
    size_t size = count * sizeof(*numbers);
    if (size == 0 || !has(size))
      return;
    rest.copy(reinterpret_cast<char *>(numbers), size);
    rest.remove_prefix(size);
  }

  bool has(size_t size) {
    isShort |= size > rest.size();
    return !isShort;
  }

  std::string_view rest;
  bool isShort = false;
};

} // namespace

std::string serialize(const Artifact &artifact) {
  Writer write;
  write(kArtifactVersion, artifact);
  return std::move(write.bytes);
}

std::optional<Artifact> deserialize(std::string_view bytes) {
  Reader read{.rest = bytes};
  uint32_t version = 0;
  read(version);
  if (version != kArtifactVersion)
    return std::nullopt;
  Artifact artifact;
  read(artifact);
  if (read.isShort || !read.rest.empty())
    return std::nullopt;
  return artifact;
}

} // namespace acc::rt
