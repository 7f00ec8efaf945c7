// A user's rule files beside the shipped ones, whose operators they may use and whose rulesets
// they may join.
#pragma once

#include "core/dialect/dialect.h"

namespace pleat {

// The shipped lemmas stay out of reach, since this run does not prove them. With no shipped files,
// it is `read_with_dialects`.
DialectBook read_additions(Context& context, std::vector<SourcePtr> files,
                           const std::vector<SourcePtr>& shipped);

// The rules of one of the book's rulesets, and then all that run together with them.
RulesetText as_it_runs(const RulesetText& ruleset, const RuleBook& book, Context& context,
                       const std::vector<SourcePtr>& shipped);

}  // namespace pleat
