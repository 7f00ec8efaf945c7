// One query in one encoding, and the routes by which Z3 may decide it as it stands.
#pragma once

#include "core/logic/abstractions.h"
#include "core/logic/encoder.h"
#include "core/logic/nonlinear.h"
#include "core/logic/solver.h"

namespace pleat {

inline constexpr unsigned rlimit_unit = 1'000'000;

// The three parts of a query as one term.
Term whole(const Query& query);

// A product of two unknowns, or a division by one.
bool is_nonlinear_node(Term term);
bool is_unknown_shift(Term term);

struct Theories {
    bool has_sized = false;
    bool has_index = false;
    bool has_floats = false;
    bool has_bit_operations = false;
    bool has_unknown_shifts = false;
    bool has_unknown_functions = false;
    bool multiplies = false;
    bool is_nonlinear = false;
    bool has_wide_products = false;  // Of words, whose circuits are dear even to build.

    explicit Theories(Term root);
};

class Attempt {
public:
    Attempt(z3::context& z3, const Query& query, SizedAs sized_as);

    const z3::expr& formula() const { return formula_; }

    Answer by_core(unsigned rlimit);
    Answer by_linear_core(unsigned rlimit);
    Answer by_bits(unsigned rlimit);
    // These never give a counterexample.
    Answer by_one_bit(unsigned rlimit);
    Answer by_algebra(Laws laws, unsigned rlimit);
    Answer by_lemmas(NonlinearBudget budget, Quotients quotients = Quotients::AsWritten);

private:
    z3::solver bit_blaster() const;
    Answer by_abstraction(const z3::expr& abstraction, unsigned rlimit) const;
    Answer run(const z3::solver& route, unsigned rlimit);

    Query query_;
    Encoder encoder_;
    z3::expr formula_;
};

}  // namespace pleat
