// What a rule must satisfy beyond its types. Each raises `Error` at the place at fault.
#pragma once

#include "core/rules/rule.h"
#include "core/syntax/tree.h"
#include "core/term/traverse.h"

namespace pleat {

void check_well_formed(const RuleInstance& instance, const Tree& tree, NodeId rule);
void check_well_formed(const Definition& definition, const Tree& tree, NodeId body);

}  // namespace pleat
