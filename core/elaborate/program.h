#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

inline constexpr size_t max_stages = 1000;

// Reads a program, or IR at any level. Raises `Error` with every mistake that it finds.
Pipeline parse_pipeline(Context& context, const SourcePtr& source);

}  // namespace pleat
