// Finds a constant that a pattern has only inside a computation, such as `c0` in `x - y * c0`.
#pragma once

#include <optional>

#include "core/rules/recipe.h"

namespace pleat {

struct SolvedConstant {
    Symbol constant;
    Recipe value;
};

// Undoes the computation, whose result is in the register, if it has one constant not yet matched.
// The value is a guess: the plan must still test that the computation gives that result.
std::optional<SolvedConstant> solve_for_constant(Term computation, ConstantRegister result,
                                                 Matched matched);

}  // namespace pleat
