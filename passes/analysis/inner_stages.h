// How the stages that are computed inside a production depend on the region that it is asked for.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

// Whether the ends of the region decide more of them than how often they are computed.
bool shapes_inner_stages(const Produce& produce, size_t dimension);

struct InnerStage {
    Term array;
    std::vector<size_t> moved;  // The dimensions in which its region follows those ends.
};
std::vector<InnerStage> inner_stages(const Produce& produce, size_t dimension);

// The body, under a test if the region may be empty along the dimension. The regions of inner
// stages were worked out for one that has elements, and could otherwise lie anywhere.
Term body_unless_empty(Compilation& compilation, const Produce& produce, size_t dimension);

}  // namespace pleat
