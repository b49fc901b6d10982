//===- Tuning.cpp - The numbers that skeletons are tuned by ---------------===//

#include "Tuning.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace mlir::accel;

static constinit const Knob *lastKnob = nullptr;

Knob::Knob(const char *name, Values values, Range range) noexcept
    : name(name), values(values), range(range),
      previous(std::exchange(lastKnob, this)) {}

FailureOr<Tuning> Tuning::parse(StringRef overrides, MLIRContext *context) {
  std::map<StringRef, const Knob *> knobs;
  for (const Knob *knob = lastKnob; knob; knob = knob->previous)
    knobs[knob->name] = knob;

  Tuning tuning;
  Location nowhere = UnknownLoc::get(context);
  for (StringRef entry : llvm::split(overrides, ',')) {
    if (entry == "small-tiles=1")
      for (const Knob *knob : llvm::make_second_range(knobs))
        tuning.overrides[knob] = knob->values.small;
    if (entry == "small-tiles=1" || entry.empty())
      continue;

    auto [name, text] = entry.split('=');
    auto found = knobs.find(name);
    if (found == knobs.end())
      return emitError(nowhere, "unknown tuning '")
             << entry << "'; there are "
             << llvm::join(llvm::make_first_range(knobs), ", ");
    auto [least, most, isPowerOfTwo] = found->second->range;
    int &value = tuning.overrides[found->second];
    if (text.getAsInteger(10, value) || value < least || value > most ||
        (isPowerOfTwo && !llvm::isPowerOf2_32(value)))
      return emitError(nowhere, "the tuning '")
             << name << "' takes "
             << (isPowerOfTwo ? "a power of two" : "an integer") << " from "
             << least << " to " << most;
  }
  return tuning;
}
