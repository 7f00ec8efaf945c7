// What holds at a place in a program, and the cheap reasoning behind `known`. Nothing here calls
// the simplifier or Z3, and every answer takes bounded effort.
#pragma once

#include <memory>
#include <vector>

#include "core/ir/statement.h"
#include "core/reason/interval.h"

namespace pleat {

// Equal ids mean equal facts, so a result may be remembered under the id that it was found in.
enum class ScopeId : uint32_t { NoFacts };

class Facts {
public:
    Facts();
    ~Facts();
    Facts(const Facts&) = delete;
    Facts& operator=(const Facts&) = delete;

    // A condition that reads memory is ignored, since a store may end it. So is a vector.
    void assume(Term condition);
    // A binder gives the variable a new meaning, which ends the facts about the old one.
    void rebind(Term variable);
    // What holds inside one operand of a statement, given the operands before it.
    void enter_operand(Op parent, Terms earlier);
    void enter_operand(Term parent, size_t position) {
        enter_operand(parent.op(), parent.operands().first(position));
    }

    size_t mark() const { return depth_; }
    void restore(size_t mark) {
        if (mark != depth_) forget_after(mark);
    }
    ScopeId scope() const { return scope_; }
    std::vector<Term> conditions() const;
    // For between unrelated questions: may drop what can be worked out again. No answer changes.
    void trim();

    // Whether the claim certainly holds, in every lane.
    bool known(Term claim);
    bool known(Op comparison, Term a, Term b);
    // The value of a comparison of integers. Equality is tried only where it is plain to see.
    std::optional<bool> decide_quickly(Term comparison);

    // For an integer or bool term.
    Interval interval(Term term);
    Congruence congruence(Term term);
    // The range of the mathematical result of the term's own operator, before it wraps.
    Interval unwrapped_interval(Term term);

private:
    struct State;

    void forget_after(size_t mark);
    void assume_conjunct(Term condition);
    void learn_bounds(Term low, Term high, int gap);
    void push(Term key, Term fact);
    Congruence derive_congruence(Term term);

    std::unique_ptr<State> state_;
    ScopeId scope_ = ScopeId::NoFacts;
    size_t depth_ = 0;
};

// Forgets, when it ends, what was assumed while it lived.
class FactScope {
public:
    explicit FactScope(Facts& facts) : facts_(facts), mark_(facts.mark()) {}
    ~FactScope() { facts_.restore(mark_); }
    FactScope(const FactScope&) = delete;
    FactScope& operator=(const FactScope&) = delete;

private:
    Facts& facts_;
    size_t mark_;
};

}  // namespace pleat
