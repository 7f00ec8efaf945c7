// Runs both sides of a statement rule in generated programs, in every order of their tasks.
#pragma once

#include "rulegen/prove/trials.h"

namespace pleat {

struct TrialPlan {
    int runs = 30'000;  // Of the interpreter, in small programs.
    unsigned seed = 1;
};

TestOutcome test_statement_rule(const RuleInstance& instance, Solver& solver, TrialPlan plan = {});

}  // namespace pleat
