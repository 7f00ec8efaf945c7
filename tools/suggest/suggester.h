// Finds the rules that the simplifier lacks for some terms.
#pragma once

#include "core/reason/oracle.h"
#include "core/rewrite/ruleset.h"
#include "core/rules/rule.h"
#include "tools/suggest/conjecture.h"

namespace pleat {

class Suggester {
public:
    // The terms are taken under the oracle's facts.
    Suggester(Context& context, Oracle& oracle) : context_(context), oracle_(oracle) {}

    void study(Term term);
    size_t rule_count() const { return found_.size(); }

    // Proved rules that terminate with the shipped ones, those that help the most terms first. A
    // comment tells of each that had to be left out.
    std::string rule_file();

private:
    struct Suggestion {
        std::string name;
        Conjecture conjecture;
        ElemSet types;
        std::string example;
        size_t helped = 0;

        std::string text() const;
    };

    bool learn_from(Term term);
    bool adopt(const Conjecture& conjecture, Term term, const std::string& example);
    std::string unused_name(Term pattern) const;
    Term simplified(Term term, const Ruleset& rules);
    Ruleset rules_with(std::string_view extra = "") const;
    std::string declarations() const;
    void count_helped();
    std::string keep_those_that_fit();

    Context& context_;
    Oracle& oracle_;
    Solver solver_;
    std::vector<Term> terms_;
    TermSet searched_;
    std::vector<Suggestion> found_;
};

}  // namespace pleat
