// Which vectorised loops can run with some lanes off at no cost. Those lanes compute from zeros,
// which is harmless in all that is not checked.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

// A scalar loop of fewer iterations is as fast.
inline constexpr int64_t fewest_masked_lanes = 8;

bool has_maskable_body(const Compilation& compilation, const Loop& loop);

}  // namespace pleat
