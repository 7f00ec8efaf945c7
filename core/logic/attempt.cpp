#include "core/logic/attempt.h"

#include "core/ir/statement.h"
#include "core/logic/counterexample.h"
#include "core/logic/z3_solvers.h"

namespace pleat {
namespace {

bool divides_integers(Term term) {
    return integers.has(term.elem()) &&
           (term.is(Op::Div) || term.is(Op::Mod) || term.is(Op::TDiv) || term.is(Op::TRem));
}

bool multiplies_integers(Term term) {
    return integers.has(term.elem()) && (term.is(Op::Mul) || term.is(Op::MulHigh));
}

Answer proved_if(bool is_proved) {
    return {is_proved ? Verdict::Yes : Verdict::Unknown, {}};
}

}  // namespace

Term whole(const Query& query) {
    return list(query.left.context(), std::array{query.hypothesis, query.left, query.right});
}

bool is_nonlinear_node(Term term) {
    return (divides_integers(term) || (multiplies_integers(term) && !term.left().is(Op::Const))) &&
           !term.right().is(Op::Const);
}

bool is_unknown_shift(Term term) {
    return (term.is(Op::Shl) || term.is(Op::Shr)) && !term.right().is(Op::Const);
}

Theories::Theories(Term root) {
    for (const Term term : post_order(root)) {
        has_sized |= sized_ints.has(term.elem());
        has_index |= term.elem() == Elem::Index;
        has_floats |= floats.has(term.elem());
        has_bit_operations |= info(term.op()).operands == sized_ints;
        has_unknown_shifts |= is_unknown_shift(term);
        has_unknown_functions |= is_transcendental(term.op());
        multiplies |= divides_integers(term) || multiplies_integers(term);
        is_nonlinear |= is_nonlinear_node(term);
        has_wide_products |=
            is_nonlinear_node(term) && sized_ints.has(term.elem()) && bit_width(term.elem()) >= 32;
    }
}

Attempt::Attempt(z3::context& z3, const Query& query, SizedAs sized_as)
    : query_(query), encoder_(z3, sized_as), formula_(z3) {
    const z3::expr hypothesis = encoder_.encode(query.hypothesis);
    const z3::expr left = encoder_.encode(query.left);
    const z3::expr right = encoder_.encode(query.right);
    formula_ = z3::mk_and(encoder_.definitions()) && hypothesis && !(left == right);
}

Answer Attempt::by_core(unsigned rlimit) {
    return run(z3::solver(formula_.ctx(), z3::solver::simple()), rlimit);
}

Answer Attempt::by_linear_core(unsigned rlimit) {
    return run(linear_solver(formula_.ctx(), rlimit), rlimit);
}

Answer Attempt::by_bits(unsigned rlimit) {
    return run(bit_blaster(), rlimit);
}

Answer Attempt::by_one_bit(unsigned rlimit) {
    const bool is_nonlinear = Theories(whole(query_)).is_nonlinear;
    return by_abstraction(
        at_one_bit(is_nonlinear ? without_products(formula_, Laws::Congruence) : formula_), rlimit);
}

Answer Attempt::by_algebra(Laws laws, unsigned rlimit) {
    return by_abstraction(without_products(formula_, laws), rlimit);
}

Answer Attempt::by_lemmas(NonlinearBudget budget, Quotients quotients) {
    return proved_if(refute_nonlinear(formula_, encoder_.divisions(), quotients, budget));
}

z3::solver Attempt::bit_blaster() const {
    z3::context& z3 = formula_.ctx();
    const Theories theories(whole(query_));
    if (theories.has_index || theories.has_unknown_functions) return {z3, z3::solver::simple()};
    return z3::tactic(z3, theories.has_floats ? "qffpbv" : "qfbv").mk_solver();
}

Answer Attempt::by_abstraction(const z3::expr& abstraction, unsigned rlimit) const {
    z3::solver solver = limited(bit_blaster(), rlimit);
    solver.add(abstraction);
    return proved_if(solver.check() == z3::unsat);
}

Answer Attempt::run(const z3::solver& route, unsigned rlimit) {
    z3::solver solver = limited(route, rlimit);
    solver.add(formula_);
    const z3::check_result result = solver.check();
    if (result != z3::sat) return proved_if(result == z3::unsat);
    Assignment values;
    for (const Term variable : query_.variables()) {
        if (const std::optional<Scalar> value = encoder_.value_in(solver.get_model(), variable))
            values[variable] = *value;
    }
    // An unknown function, or an `index` beyond 64 bits, can give a model that is no witness.
    if (!is_counterexample(query_, values)) return {Verdict::Unknown, {}, true};
    return {Verdict::No, values};
}

}  // namespace pleat
