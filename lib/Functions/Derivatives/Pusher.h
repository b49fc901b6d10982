//===- Pusher.h - Pushes tangents through a function ------------*- C++ -*-===//

#ifndef ACC_LIB_FUNCTIONS_DERIVATIVES_PUSHER_H
#define ACC_LIB_FUNCTIONS_DERIVATIVES_PUSHER_H

#include "Reverser.h"

namespace mlir::accel {

/// Gives the function's results, and then a tangent for each float among them.
Values pushForward(ArrayBuilder &e, Region &function, ValueRange arguments,
                   ValueRange tangents, const Reverser::Setting &setting);

} // namespace mlir::accel

#endif // ACC_LIB_FUNCTIONS_DERIVATIVES_PUSHER_H
