// Rules as C++: for each root operator, a decision tree in a small function.
#pragma once

#include <map>

#include "core/rules/rule.h"

namespace pleat {

// What the header declares: each ruleset's matchers, or one function that gives `pleat::Rules`.
enum class Interface : bool { Private, Public };

// By file name. Each rule file gives `PREFIX_N.cpp`, numbered from 0 in the order of `files`, so an
// edit recompiles one of them. `PREFIX.h` declares `NAME_rules()` for each ruleset, and
// `all_rulesets()`, in `pleat::PREFIX_matchers`, or for short `pleat::PREFIX`. `PREFIX.cpp` defines
// them.
std::map<std::string, std::string> emit_matchers(const RuleBook& book,
                                                 const std::vector<SourcePtr>& files,
                                                 const std::string& prefix, Interface interface);

}  // namespace pleat
