// Views become arithmetic on coordinates, by the rules of rules/arrays/elements.rules.
#pragma once

#include "core/ir/arrays.h"

namespace pleat {

// An element of a view of named arrays: a `Read`, or a scalar that the view holds.
Term element(Term view, Values coordinates);
// The row of such a view at an index of its first dimension, or with one dimension the element.
Term place_at(Term view, Term index);

}  // namespace pleat
