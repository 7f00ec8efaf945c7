// Proves the rules of dialects by refinement. None can be merely tested.
#pragma once

#include "core/dialect/dialect.h"
#include "rulegen/prove/verify.h"

namespace pleat {

// Reports each verdict as soon as it and those before it are known: first those on what the files'
// own dialects say commutes, and then those on the rules. A verdict lives only during its call.
void verify_dialects(const DialectBook& book, const VerifyOptions& options,
                     const std::function<void(const RuleVerdict&)>& report);

}  // namespace pleat
