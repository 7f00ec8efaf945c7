// The part of a plan that only patterns over statements and memory need.
#pragma once

#include <functional>

#include "core/rules/plan.h"

namespace pleat {

// A block at the top of a pattern matches any neighbours. If it has runs, this says so with more
// runs, before and after both sides.
RuleInstance with_neighbours_named(RuleInstance instance);

// The operator of the one statement beside the runs of such a block, which may then stand alone.
std::optional<Op> lone_root(Term pattern);

// What a rule needs beside its own guard for names to keep their meaning: that no binder of the
// pattern is another, and that what leaves a binder's scope does not mention it.
std::vector<Term> guards_for_scopes(const RuleInstance& instance);

class StatementPlanner {
public:
    using MatchPart = std::function<void(Term pattern, TermRegister term, bool has_type)>;

    StatementPlanner(const RuleInstance& instance, Plan& plan, Matched& matched, MatchPart match)
        : instance_(instance), plan_(plan), matched_(matched), match_(std::move(match)) {}

    // Each says whether the pattern is of its kind, and then matches it.
    bool matches_runs(Term pattern, TermRegister term);
    bool matches_attributes(Term pattern, TermRegister term);

    // Of an access, a let or a check.
    void require_lanes(Term pattern, const std::vector<TermRegister>& operands);

    // Runs cost a term each, so they are made only once all else has matched.
    void bind_runs();
    // Once the guard has passed.
    Recipe replacement();

private:
    struct Run {
        Term variable;
        CursorRegister begin;
        std::optional<CursorRegister> end;
    };

    template <typename Kind>
    Kind new_register() {
        return static_cast<Kind>(plan_.registers++);
    }
    void emit(Step step) { plan_.steps.push_back(std::move(step)); }
    bool takes_any_lanes(Term statement) const;

    const RuleInstance& instance_;
    Plan& plan_;
    Matched& matched_;
    MatchPart match_;
    std::vector<Run> runs_;
    bool has_searched_ = false;
    bool has_lanes_ = false;
};

}  // namespace pleat
