// Ways to split a query into cases that are easier, and that together say the same.
#pragma once

#include <z3++.h>

#include "core/logic/solver.h"

namespace pleat {

struct Case {
    Query query;
    Assignment given;  // The variables that it no longer has.
};

// The same query, with what hides a constant or a plain remainder from the routes taken away.
Query made_plain(const Query& query);

// Each gives nothing if the query has no such part.

// A condition that chooses between numbers holds, or does not.
std::vector<Case> cases_of_condition(const Query& query);

// The hypothesis often leaves a factor, a divisor or an amount few values, such as powers of two.
std::vector<Case> cases_of_variable(const Query& query, z3::context& z3, size_t most);

// A shift is by each amount below the width, or by any other.
std::vector<Case> cases_of_amount(const Query& written);

}  // namespace pleat
