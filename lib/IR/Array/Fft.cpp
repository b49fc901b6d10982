//===- Fft.cpp - The discrete Fourier transform ---------------------------===//

#include "AccDialect/IR/Array/Delayer.h"
using namespace mlir;
using namespace mlir::accel;

LogicalResult FftOp::verify() { return success(); }
Values FftOp::inferExtents(Delayer &e) { return {}; }
Values FftOp::delay(Delayer &e) { return {}; }
