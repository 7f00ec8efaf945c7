// Compiled code reports a failure as text alone. This finds what in the source is at fault.
#pragma once

#include "core/data/arguments.h"

namespace pleat {

// For the message of a failed check, allocation or extern function.
Error failure(const Pipeline& pipeline, const Call& call, const std::string& message);

// Of the extern function, array or loop that the message quotes first. Otherwise, the pipeline's.
Location place_of_subject(const Pipeline& pipeline, std::string_view message);

// The access that leaves the array, given the arguments of the call. Where data decides, it is the
// first that could.
Location place_of_overrun(const Pipeline& pipeline, const Call& call, Term array);

}  // namespace pleat
