// Queries in which floats stand for real numbers, for rulesets with the option `reals`.
#pragma once

#include "core/logic/solver.h"

namespace pleat {

struct RealAnswer {
    Verdict verdict = Verdict::Unknown;
    std::string detail;  // A counterexample, or why there is no verdict.
};

RealAnswer decide_over_reals(const Query& query);

// A script that is `unsat` exactly when the query holds.
std::string smt_lib_over_reals(const Query& query);

}  // namespace pleat
