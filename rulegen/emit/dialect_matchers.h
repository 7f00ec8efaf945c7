// The rulesets of dialects as one C++ header, of templates over an adapter.
#pragma once

#include "core/dialect/dialect.h"

namespace pleat {

// In the namespace `prefix` it has a function for each ruleset, and `NAME_dialect` for each
// dialect. Raises `Error` if a ruleset's name is not fit for a function.
std::string emit_dialect_matchers(const DialectBook& book, const std::string& prefix);

}  // namespace pleat
