#pragma once

#include "core/dialect/dialect.h"

namespace pleat {

// As for a `RuleBook`, with the dialects that the files declare, and their rulesets.
std::string reference_page(const DialectBook& book);

}  // namespace pleat
