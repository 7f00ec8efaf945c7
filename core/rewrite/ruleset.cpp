#include "core/rewrite/ruleset.h"

#include <fmt/format.h>

#include "core/rewrite/plan_interpreter.h"
#include "core/rules/plan.h"

namespace pleat {
namespace {

const auto& function_named(const auto& functions, std::string_view kind, std::string_view name) {
    const auto found = functions.find(name);
    if (found != functions.end()) return found->second;
    throw Error({}, fmt::format("the {} '{}' has no C++ function here", kind, name),
                "a rule that calls one runs only in a program built with pleat_add_rules");
}

}  // namespace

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
    constructors_.insert(other.constructors_.begin(), other.constructors_.end());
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
    return function_named(guards_, "guard", name);
}

void Ruleset::set_constructor(const std::string& name, ConstructorFunction function) {
    constructors_[name] = std::move(function);
}

const ConstructorFunction& Ruleset::constructor(std::string_view name) const {
    return function_named(constructors_, "constructor", name);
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
