// What makes a ruleset fit to run, beyond soundness: it stops, and each of its rules can fire.
#pragma once

#include "core/rules/rule.h"
#include "rulegen/prove/proof_cache.h"

namespace pleat {

// Every rule must have a plan, which `find_dead_rules` checks.
std::vector<Diagnostic> check_termination(const RulesetText& ruleset, const ProofCache& cache);

std::vector<Diagnostic> find_dead_rules(const RulesetText& ruleset);

}  // namespace pleat
