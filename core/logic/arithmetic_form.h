// Restates a query about words so that their encoding as integers sees its products and quotients.
#pragma once

#include "core/logic/solver.h"

namespace pleat {

// A shift by an unknown amount becomes a product or a quotient, with an unknown for the power of
// two. If the query multiplies or divides signed words, all its words become signed, so that no
// cast stands between a product and its quotient.
//
// If the result holds then so does the query. A counterexample to it means nothing.
Query in_arithmetic_form(const Query& query);

}  // namespace pleat
