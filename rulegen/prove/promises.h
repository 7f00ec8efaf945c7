// The function of a reduction, scan or histogram promises to be associative, and its first value to
// be neutral. The evaluator goes through the elements in order, so no trial would see a replacement
// break that; compiled code regroups them.
#pragma once

#include <optional>
#include <string>

#include "core/logic/solver.h"
#include "core/rules/rule.h"

namespace pleat {

struct BrokenPromise {
    std::string text;
    bool is_certain;  // Or else only not proved.
};

// A promise of the replacement that the pattern does not make, and that Z3 does not prove.
std::optional<BrokenPromise> broken_promise(const RuleInstance& instance, Solver& solver);

}  // namespace pleat
