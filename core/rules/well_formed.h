// What a rule must satisfy beyond its types. Each raises `Error` at the place at fault.
#pragma once

#include "core/rules/rule.h"
#include "core/syntax/tree.h"
#include "core/term/traverse.h"

namespace pleat {

void check_well_formed(const RuleInstance& instance, const Tree& tree, NodeId rule);
// For a definition, a claim or a condition of a declaration.
void check_well_formed(Term term, const std::vector<Term>& variables, const Tree& tree,
                       NodeId node);

// That the term calls no constructor, and no operator that can be undefined.
void require_total(Term term, const Tree& tree, NodeId node, std::string_view place);

}  // namespace pleat
