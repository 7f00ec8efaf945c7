// The maths library on `f32` as polynomials with no branch, which vectors can compute.
#pragma once

#include "core/compile/target_traits.h"
#include "core/term/term.h"

namespace pleat {

// The node itself if it is not such a call. docs/fast-math.md gives the bounds on the error.
Term approximated(Term call, TargetTraits target);

}  // namespace pleat
