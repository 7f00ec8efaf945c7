// Proves a claim by showing that its negation and the facts have no integer solution.
//
// Comparisons become inequalities whose unknowns are atoms: variables, and terms that are not
// sums. Atoms are opened from the tallest down, each giving the inequalities that define it, and
// cases where it is a choice. Fourier-Motzkin elimination then looks for `0 >= 1`. Every step only
// weakens or splits the system, so running out of room or effort loses a proof, never soundness.
#pragma once

#include <boost/container/static_vector.hpp>

#include <vector>

#include "core/reason/inequality.h"
#include "core/term/term.h"

namespace pleat {

class Facts;

class Refuter {
public:
    explicit Refuter(Facts& ranges) : ranges_(ranges) {}

    bool proves(Term claim, Terms facts);
    bool proves(Op comparison, Term a, Term b, Terms facts);

private:
    // `op(a, b)` has the value `holds`. For other conditions than comparisons, `a` is the condition
    // and `b` is null.
    struct Literal {
        Op op;
        bool holds;
        Term a;
        Term b;
    };

    struct System {
        boost::container::static_vector<uint16_t, 62> rows;
        boost::container::static_vector<Literal, 6> choices;
        ColumnSet opened = 0;
        uint64_t in_products = 0;  // Variables that gain rows if another product is opened.
        bool is_contradictory = false;
    };

    // Whether rows would gain from a large or from a small value of an atom.
    struct Demand {
        bool large = false;
        bool small = false;
    };

    // The columns that some row has a positive, or a negative, coefficient for.
    struct Signs {
        ColumnSet positive = 0;
        ColumnSet negative = 0;
    };

    static Literal literal(Term condition, bool holds);
    bool refutes_within(Budget& budget, Literal negated_claim, Terms facts);
    bool refutes(Literal negated_claim, Terms facts);

    static bool has_positive_divisor(Term division) {
        return division.right().is(Op::Const) && division.right().payload() > 0;
    }

    // From terms to inequalities.
    int column_of(Term atom);
    void linearise(Term term, int64_t factor, Inequality& row);
    void linearise_atom(Term atom, int64_t factor, Inequality& row);
    void state(System& system, Inequality& row);
    void state_order(System& system, Term low, Term high, int gap);
    void state(System& system, Literal fact);
    void state_comparison(System& system, Literal fact);

    // The search. Each may use up its system.
    bool refute(System& system);
    bool refute_cases(const System& system, Literal choice);
    bool refute_choice(System& system, int column, Demand demand);
    void open(System& system, int column, Demand demand);
    void open_quotient(System& system, int column, Demand demand);
    void open_truncated_quotient(System& system, Term quotient);
    void open_nonlinear(System& system, int column);
    void bound_rounding(System& system, Term quotient);
    void relate_products(System& system, Term product);
    void bound(System& system, int column, int sign, Term limit);
    void eliminate(System& system, int column);
    Signs signs_in(const System& system) const;
    uint64_t variables_of(ColumnSet columns) const;
    bool drop_unopposed(System& system, Signs signs, ColumnSet closed) const;
    int tallest(ColumnSet columns) const;
    int cheapest(const System& system, ColumnSet columns) const;

    Facts& ranges_;
    boost::container::static_vector<Term, max_columns> atoms_;
    ColumnSet plain_columns_ = 0;  // Atoms with nothing to open.
    std::vector<Inequality> rows_;
    int effort_ = 0;
};

}  // namespace pleat
