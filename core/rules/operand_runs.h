// A rule with `name...` among operands is read once for each number of them, as it is for each of
// its types. Runs of statements and of attributes stay, for the matcher.
#pragma once

#include "core/syntax/tree.h"

namespace pleat {

// Trees whose one root is the rule with its runs written out, longest first. Empty if it has no
// `name...` among operands. Raises `Error` for one that the pattern does not have.
std::vector<Tree> with_operand_runs_written(const Tree& tree, NodeId rule, bool is_about_arrays);

}  // namespace pleat
