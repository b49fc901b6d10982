//===- Skeleton.h - A way to run kernels ------------------------*- C++ -*-===//
//
// A skeleton is a class derived from `Variant`, and each object of it is one
// setting of its parameters. It also has
//
//   static void match(Planner &p);
//
// which offers such objects for a kernel, each with the condition under which
// it suits the extents. The plan is stored in the kernel as `acc.variant` ops,
// and the back end reads each one back to emit it.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_PLAN_SKELETON_H
#define ACC_LIB_CODEGEN_PLAN_SKELETON_H

#include "AccDialect/Target/TargetInfo.h"

namespace mlir::accel {

class Host;
class KernelInterface;
class Planner;

/// Writes a variant's parameters to attributes, or reads them back.
class Parameters {
public:
  explicit Parameters(MLIRContext *context) : builder(context) {}
  explicit Parameters(DictionaryAttr stored)
      : builder(stored.getContext()), attributes(stored), isReading(true) {}

  /// One that has its `usual` value is left out.
  void map(StringRef name, int &value, int usual = 0);
  void map(StringRef name, bool &value);
  /// `cases` names the enumerators, in order.
  template <typename Enum>
  void map(StringRef name, Enum &value, ArrayRef<StringLiteral> cases) {
    value = static_cast<Enum>(mapCase(name, static_cast<size_t>(value), cases));
  }

  /// What has been written, or what has not been understood.
  DictionaryAttr getAttributes() {
    return attributes.getDictionary(builder.getContext());
  }

private:
  size_t mapCase(StringRef name, size_t value, ArrayRef<StringLiteral> cases);

  Builder builder;
  NamedAttrList attributes;
  bool isReading = false;
};

class Variant {
public:
  virtual ~Variant() = default;

  virtual void mapParameters(Parameters &parameters) {}
  /// How it shares out the kernel, in plain words.
  virtual std::string describe() const = 0;
  /// Emits its code, and on the host what launches that.
  virtual void emit(Host &h, const KernelInterface &interface) const = 0;

  DictionaryAttr save(MLIRContext *context);
};

struct Skeleton {
  template <std::derived_from<Variant> Class>
  static constexpr Skeleton of(const char *name) noexcept {
    return {name, Class::match, []() -> std::unique_ptr<Variant> {
              return std::make_unique<Class>();
            }};
  }
  /// Null if the parameters are not its own.
  std::unique_ptr<Variant> load(DictionaryAttr parameters) const;

  StringRef name;
  void (*match)(Planner &);
  std::unique_ptr<Variant> (*create)();
};

/// What a kind of device has to run kernels with.
struct BackEnd {
  static const BackEnd &get(const TargetInfo &target);
  /// Reads a variant back from a plan, or reports why it cannot.
  std::unique_ptr<Variant> load(VariantOp op) const;

  /// The most special first. Between them they suit any kernel and extents.
  ArrayRef<const Skeleton *> skeletons;
  /// If set, it adapts what the skeletons have offered for a kernel.
  void (*refine)(Planner &) = nullptr;
};

const BackEnd &getCpuBackEnd();
const BackEnd &getGpuBackEnd();

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_PLAN_SKELETON_H
