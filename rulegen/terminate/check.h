// What makes a ruleset fit to run, beyond soundness: it stops, and each of its rules can fire.
#pragma once

#include "core/rules/rule.h"
#include "rulegen/prove/proof_cache.h"

namespace pleat {

// Every rule must have a plan, which `find_dead_rules` checks.
std::vector<Diagnostic> check_termination(const RulesetText& ruleset, const ProofCache& cache);

std::vector<Diagnostic> find_dead_rules(const RulesetText& ruleset);

struct FiringReport {
    std::vector<Diagnostic> warnings;  // For rules that another gets in the way of.
    std::vector<std::string> untried;  // Rules for which no example was found.
};

// Runs the whole ruleset, which must terminate, on examples of each of its first `count` rules. One
// that does not fire there may still fire on other terms, so it is no error.
FiringReport try_on_own_patterns(const RulesetText& whole, size_t count);

// What reads as if it meant something else, such as two `_` in one pattern.
std::vector<Diagnostic> find_likely_slips(const RuleBook& book);

}  // namespace pleat
