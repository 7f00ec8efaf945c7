// An array of tuples as one array for each part.
#pragma once

#include <string>
#include <vector>

#include "core/term/term.h"

namespace pleat {

// With one part, the name itself.
std::string part_name(std::string_view name, size_t part, size_t parts);
// Any array that is no tuple is its own one part.
std::vector<Term> part_variables(Term array);
// The name under which users know an input or output.
std::string argument_name(Term variable);

// Each part of a read becomes a read of that part's array.
Term with_reads_split(Term term);

}  // namespace pleat
