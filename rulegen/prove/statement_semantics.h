// Runs a side of a statement rule on the states of states.h. A statement variable is an unknown
// step, and an expression variable an unknown function of the state. Both also depend on the
// pattern's binders, unless the guard says that they do not use them.
//
// A loop, a fork and an atomic statement are compounds: their parts run in states that no term
// names. Running one only names its result, which statement_obligation.cpp then describes.
#pragma once

#include <map>

#include "core/ir/statement.h"
#include "rulegen/prove/states.h"
#include "rulegen/prove/variables.h"

namespace pleat {

// Where in a side a statement stands.
struct Scope {
    std::map<Symbol, Term> values;  // By symbol: one name may be written at several types.
    std::map<Symbol, Term> lanes;   // Of a vector, whose value is only a number for it.
    std::vector<Term> counters;     // Of the loops around it.
    // Only the rule's own markers count. Around both sides, a marker changes nothing between them.
    bool is_checked = false;
    bool is_atomic = false;
};

struct Compound {
    Term statement;
    Scope scope;
    Term before;
    Term after;
    Range range{};       // Of a loop.
    Term is_parallel{};  // Whether the loop promises that its iterations are independent.
};

class StatementSemantics {
public:
    StatementSemantics(const PatternVariables& variables, StateTheory& states, Context& context);

    // A bound name also has a value outside its binder.
    const Scope& outermost() const { return outermost_; }

    // Tells apart the arrays and semaphores that a side makes under one name. Only what this has
    // numbered may be run.
    static Term with_binders_numbered(Term side);

    // Appends the compounds that it meets.
    State run(Term statement, State state, const Scope& scope, std::vector<Compound>& compounds);
    Term value(Term expression, State& state, const Scope& scope);

    // What all of the loop's body is disjoint from reads the same in that state, which the loop
    // reaches, as it did before the loop.
    void keep_what_is_spared(const Compound& loop, Term state);

private:
    enum class Role : uint8_t { Statement, Expression, PureExpression, Array, Semaphore };

    std::vector<Term> dependencies(Term variable, Role role, const Scope& scope) const;
    Term value_of_variable(Term variable, Elem elem, State& state, const Scope& scope);
    Term value_of_part(Term part, State& state, const Scope& scope, TermMap<Term>& known);
    Term value_of_vector(Term variable, State& state, const Scope& scope);
    std::optional<Spared> as_spared(Term access, const Scope& scope);
    std::vector<Spared> spared_by(Term variable, const Scope& scope);
    Term identity(Term name, const Scope& scope);
    Term new_identity(Term binder, std::vector<Term> arguments, const Scope& scope);
    Place place(Term array, Terms coordinates, State& state, const Scope& scope);
    Place flat_place(Term array, Term position, State& state, const Scope& scope);
    void keep_promise_of_checked(State& state, Place place, const Scope& scope);
    void keep_promise_of_checked(State& state, Term variable, Role role, const Scope& scope);
    std::vector<Term> values(Terms expressions, State& state, const Scope& scope);
    Term list_value(Term list, State& state, const Scope& scope);
    Term promises_independence(Term loop_attributes);
    Term attributes_value(Term storage, const Scope& scope);

    Scope inside_binder(Term statement, State& state, Scope scope);
    State run_variable(Term variable, State state, const Scope& scope);
    State run_access(Term statement, State state, const Scope& scope);
    State run_prefetch(Term element, State state, const Scope& scope);
    State run_compound(Term statement, State state, const Scope& scope,
                       std::vector<Compound>& compounds);
    State run_produce(Term statement, State state, Scope scope, std::vector<Compound>& compounds);

    const PatternVariables& variables_;
    StateTheory& states_;
    Context& context_;
    Scope outermost_;
};

}  // namespace pleat
