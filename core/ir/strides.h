// Inputs and outputs whose rows are not dense: the caller says how far apart they lie.
#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

// Adds an input for each dimension but the last of each array, and checks of them. Raises `Error`
// for flat IR, whose layout is settled.
void take_strides(Pipeline& pipeline);

// Those inputs of one array, in elements. Empty if it is dense.
std::vector<Term> given_strides(const Pipeline& pipeline, Term array);

}  // namespace pleat
