// Rules ready to run, compiled or interpreted. A ruleset refers to no context and is not changed by
// running, so threads may share one.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/rewrite/match.h"
#include "core/rules/options.h"

namespace pleat {

struct Plan;
struct Rule;

// What answers a `guard` that a rule file declares.
using GuardFunction = std::function<bool(Terms arguments)>;
// And a `constructor`. A null term declines.
using ConstructorFunction = std::function<Term(Terms arguments)>;

class Ruleset {
public:
    explicit Ruleset(std::string name = "", RulesetOptions options = {}, std::string operators = "")
        : name_(std::move(name)), options_(options), operators_(std::move(operators)) {}
    explicit Ruleset(const CompiledRuleset& compiled);

    // Later additions have lower priority.
    void add(const Ruleset& other);
    void add(const Rule& rule);

    void set_guard(const std::string& name, GuardFunction function);
    // Raises `Error` if the guard was given no function.
    const GuardFunction& guard(std::string_view name) const;
    void set_constructor(const std::string& name, ConstructorFunction function);
    const ConstructorFunction& constructor(std::string_view name) const;

    const std::string& name() const { return name_; }
    RulesetOptions options() const { return options_; }

    // The declarations of the `op`s that the rules use, which a context must have before they run.
    const std::string& operators() const { return operators_; }

    // Whether a rule fired; the match then holds the result.
    bool try_rules(Match& match, Term subject) const;

private:
    struct Entry {
        bool (*compiled)(Match&, Term);
        std::shared_ptr<const Plan> interpreted;
    };

    std::string name_;
    RulesetOptions options_;
    std::string operators_;
    std::map<std::string, GuardFunction, std::less<>> guards_;
    std::map<std::string, ConstructorFunction, std::less<>> constructors_;
    std::array<std::vector<Entry>, op_table.size()> by_root_;
};

}  // namespace pleat
