// The arithmetic of single elements, which the CPU's kernels and the GPU's share, and so round
// alike. It is valid C and CUDA C++. Whoever includes it names the element type `real`, and says
// with INLINE where its functions run.
#include "common/base/status.h"
#include "kernels/axes.h"
#include "kernels/math.h"
#include "kernels/pointwise.h"

#include "kernels/formulas/arrays.inc"
#include "kernels/formulas/lists.inc"
#include "kernels/formulas/logistic.inc"
#include "kernels/formulas/noise.inc"
#include "kernels/formulas/rules.inc"

#include "kernels/formulas/axes.inc"
#include "kernels/formulas/elements.inc"
#include "kernels/formulas/pointwise.inc"
