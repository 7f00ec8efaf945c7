// What must be proved for a rule to be sound at one type.
#pragma once

#include "core/logic/solver.h"
#include "core/rules/rule.h"

namespace pleat {

// A vector rule is stated for any lane of any number of lanes.
Query obligation(const RuleInstance& instance);

// The variable that says so, in the query of a rule whose operators can be undefined.
Term replacement_is_undefined(Context& context);

// The guard as a formula: `known(p)` and `proved(p)` give `p`, a call of C++ gives its claim, and
// `fold(e)` is `e`.
Term plain(Term term);

}  // namespace pleat
