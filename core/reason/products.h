// What linear reasoning cannot see in a product of symbolic sizes.
#pragma once

#include "core/reason/facts.h"

namespace pleat {

// Whether the factors of an `index` show it to be a multiple of the divisor: `p * q` divides
// `p * r * q * 2 + q * p`, and `p + q` divides `p * 3 + q * 3`.
bool divides(Term divisor, Term dividend);

// No factor of a product is 0 if the product is not. Each adds that to the facts: one for the
// products in a comparison that has just been assumed, one for those in a term that is positive.
void assume_factors_nonzero(Term comparison, Facts& facts);
void assume_factors_of_positive(Term term, Facts& facts);

}  // namespace pleat
