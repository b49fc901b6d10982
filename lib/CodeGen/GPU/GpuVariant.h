//===- GpuVariant.h - What all skeletons of a GPU share ---------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_GPUVARIANT_H
#define ACC_LIB_CODEGEN_GPU_GPUVARIANT_H

#include "Profile.h"

#include "CodeGen/GPU/Device/Team.h"
#include "CodeGen/Plan/Planner.h"

namespace mlir::accel {

class GpuVariant : public Variant {
public:
  explicit GpuVariant(Tiling tiling = {}) : tiling(tiling) {}

  void mapParameters(Parameters &parameters) override;
  std::string describe() const final;
  void emit(Host &h, const KernelInterface &interface) const final;

  /// The versions of it that `addTwins` may make.
  struct Twins {
    /// With offsets in 32 bits, if the kernel computes any.
    bool narrow = true;
    /// With offsets in 64 bits beside that, for arrays past 2^30 elements.
    bool wide = true;
    /// For aligned arrays, if it moves its elements by `Batch`.
    bool aligned = true;
  };
  virtual Twins getTwins() const { return {}; }
  /// A bound on the tuples that its blocks pass through shared memory, or zero
  /// if it has seen to their room itself.
  virtual int64_t countExchangedTuples() const;

  Tiling tiling;
  bool isNarrow = false;

protected:
  /// A tuple goes through shared memory once within a block, and once between
  /// blocks, for which each level of a tree takes one more.
  static constexpr int kExchanges = 2, kTreeLevels = 8;

private:
  virtual std::string describeMethod() const = 0;
  virtual void launch(Host &h, Gpu &g,
                      const KernelInterface &interface) const = 0;
};

/// Fits the offered variants to shared memory, and adds their twins.
void addTwins(Planner &p);

#define SKELETON(name) extern const Skeleton name;
#include "Skeletons.def"

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_GPUVARIANT_H
