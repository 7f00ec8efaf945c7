#include "core/rewrite/ruleset.h"

#include "core/rewrite/plan_interpreter.h"
#include "core/rules/plan.h"

namespace pleat {

Ruleset::Ruleset(const CompiledRuleset& compiled)
    : Ruleset(std::string(compiled.name),
              {compiled.is_top_down ? Traversal::TopDown : Traversal::BottomUp, compiled.collect},
              std::string(compiled.operators)) {
    for (const std::span<const Matcher> shard : compiled.shards) {
        for (const Matcher& matcher : shard)
            by_root_[static_cast<size_t>(matcher.root)].push_back({matcher.run, nullptr});
    }
}

void Ruleset::add(const Ruleset& other) {
    operators_ += other.operators_;
    guards_.insert(other.guards_.begin(), other.guards_.end());
    for (size_t root = 0; root < by_root_.size(); root++) {
        by_root_[root].insert(by_root_[root].end(), other.by_root_[root].begin(),
                              other.by_root_[root].end());
    }
}

void Ruleset::add(const Rule& rule) {
    if (rule.is_lemma) return;
    for (Plan& plan : plans_for(rule, options_.collect)) {
        std::vector<Entry>& entries = by_root_[static_cast<size_t>(plan.root)];
        entries.push_back({nullptr, std::make_shared<Plan>(std::move(plan))});
    }
}

void Ruleset::set_guard(const std::string& name, GuardFunction function) {
    guards_[name] = std::move(function);
}

const GuardFunction& Ruleset::guard(std::string_view name) const {
    const auto found = guards_.find(name);
    if (found != guards_.end()) return found->second;
    throw Error({}, "the guard '" + std::string(name) + "' has no C++ function here",
                "a rule that calls one runs only in a program built with pleat_add_rules");
}

void Ruleset::declare_operators(Context& context) const {
    if (!operators_.empty())
        read_rules(context, {make_source("<operators of " + name_ + ">", operators_)});
}

bool Ruleset::try_rules(Match& match, Term subject) const {
    match.start(subject);
    for (const Entry& entry : by_root_[static_cast<size_t>(match.shape(subject))]) {
        if (entry.compiled != nullptr ? entry.compiled(match, subject)
                                      : interpret(*entry.interpreted, match, subject))
            return true;
    }
    return false;
}

}  // namespace pleat
