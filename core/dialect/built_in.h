#pragma once

#include "core/support/diagnostic.h"

namespace pleat {

// The text of a file in rules/dialects, which is compiled in so that no path has to be found. Null
// if there is no such dialect.
SourcePtr built_in_dialect(std::string_view name);

}  // namespace pleat
