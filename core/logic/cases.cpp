#include "core/logic/cases.h"

#include <algorithm>

#include "core/logic/attempt.h"
#include "core/logic/folding.h"
#include "core/logic/z3_solvers.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"
#include "core/term/views.h"

namespace pleat {
namespace {

constexpr size_t most_values = 300;

// What the encoder looks into. All else is one unknown, and stays as it is.
bool is_encoded(Term term) {
    return is_lanewise(term.op()) || term.is(Op::Read) || term.is(Op::Var) || term.is(Op::List);
}

Query changed(const Query& query, const std::function<Term(Term)>& change) {
    const auto each = [&](Term part) {
        return transform(part, is_encoded, [&](Term node) { return folded(change(node)); });
    };
    return {each(query.hypothesis), each(query.left), each(query.right)};
}

Case where_equal(const Query& query, Term subject, Term constant) {
    Case result{changed(query, [&](Term each) { return each == subject ? constant : each; }), {}};
    if (subject.is(Op::Var)) {
        result.given[subject] = constant.value();
    } else {
        result.query.hypothesis = both(result.query.hypothesis, eq(subject, constant));
    }
    return result;
}

Term as_choice(Term term) {
    if (!integers.has(term.elem())) return term;
    if (term.is(Op::Abs)) return select(term.operand() < 0, -term.operand(), term.operand());
    if (term.is(Op::Cast) && term.operand().elem() == Elem::Bool)
        return select(term.operand(), like(term, 1), like(term, 0));
    if ((!term.is(Op::Min) && !term.is(Op::Max)) || term.arity() != 2) return term;
    const Term is_in_order = term.left() <= term.right();
    return term.is(Op::Min) ? select(is_in_order, term.left(), term.right())
                            : select(is_in_order, term.right(), term.left());
}

// The parts of a hypothesis that are cheap to solve, and that bear on a variable's values.
Term cheap_part(Term claim, bool holds) {
    if (claim.is(Op::Not)) return cheap_part(claim.operand(), !holds);
    Term all = claim.context().truth(true);
    if (claim.is(holds ? Op::And : Op::Or)) {
        for (const Term each : claim.operands()) all = both(all, cheap_part(each, holds));
        return all;
    }
    const Theories theories(claim);
    const bool is_dear =
        theories.is_nonlinear && (theories.has_index || free_variables(claim).size() > 1);
    return is_dear ? all : (holds ? claim : negation(claim));
}

// Those of the hypothesis that make an operator hard.
std::vector<Term> variables_worth_fixing(const Query& query, Term hypothesis) {
    std::vector<Term> variables;
    for (const Term term : post_order(whole(query))) {
        const bool is_hard =
            is_nonlinear_node(term) ||
            (term.arity() == 1 && !term.is(Op::BitNot) && info(term.op()).operands == sized_ints) ||
            floats.has(term.elem());
        if (!is_hard && !is_unknown_shift(term)) continue;
        for (const Term each : free_variables(is_hard ? term : term.right())) {
            if (numbers.has(each.elem()) && !each.type().is_array() && uses(hypothesis, each) &&
                std::ranges::count(variables, each) == 0)
                variables.push_back(each);
        }
    }
    return variables;
}

// Empty unless Z3 shows that there are no others, and at most that many.
std::optional<std::vector<Scalar>> all_values(z3::context& z3, Term hypothesis, Term variable,
                                              size_t most) {
    const Theories theories(hypothesis);
    z3::solver solver = theories.has_index || theories.has_floats
                            ? linear_solver(z3, rlimit_unit)
                            : limited({z3, "QF_BV"}, 4 * rlimit_unit);
    Encoder encoder(z3, SizedAs::BitVectors);
    solver.push();  // Keeps what is learnt from one value to the next.
    solver.add(encoder.encode(hypothesis));
    solver.add(encoder.definitions());
    // A variable that may have some arbitrary value is not worth counting.
    for (const Wide arbitrary : {0x5A3C'96E1'D2B4'6879, 0x2D1E'4B70'E95A'34D8}) {
        if (!integers.has(variable.elem()) || bit_width(variable.elem()) <= 8) break;
        z3::expr_vector is_that(z3);
        is_that.push_back(encoder.encode(variable) ==
                          encoder.constant(Scalar::wrapped(variable.elem(), arbitrary)));
        if (solver.check(is_that) != z3::unsat) return std::nullopt;
    }
    std::vector<Scalar> values;
    for (z3::check_result found; (found = solver.check()) != z3::unsat;) {
        if (found == z3::unknown || values.size() == most) return std::nullopt;
        const std::optional<Scalar> value = encoder.value_in(solver.get_model(), variable);
        if (!value) return std::nullopt;
        values.push_back(*value);
        solver.add(!(encoder.encode(variable) == encoder.constant(*value)));
    }
    return values;
}

// Whether its low bits depend only on the low bits of its variables.
bool is_ring_term(Term term) {
    return std::ranges::all_of(post_order(term), [](Term each) {
        return each.is(Op::Var) || each.is(Op::Const) || each.is(Op::Neg) || each.is(Op::Add) ||
               each.is(Op::Sub) || each.is(Op::Mul);
    });
}

// A rotation also shifts by `-k & mask`, which the low bits of `k` settle too.
std::vector<Case> cases_of_low_bits(const Query& query, Term masked) {
    const Term word = masked.left();
    const Term mask = masked.right();
    std::vector<Case> cases;
    for (int64_t value = mask.payload(); value >= 0; value--) {
        const auto low_bits = [&](Term each) {
            if (!each.is(Op::BitAnd) || each.right() != mask || !is_ring_term(each.left()))
                return each;
            const Term known =
                transform(substitute(each, word, like(word, value)), nullptr, folded);
            return known.is(Op::Const) ? known : each;
        };
        Case& added = cases.emplace_back(Case{changed(query, low_bits), {}});
        added.query.hypothesis = both(added.query.hypothesis, eq(masked, value));
    }
    return cases;
}

}  // namespace

Query made_plain(const Query& query) {
    return changed(query, [](Term each) {
        if (each.is(Op::BitOr) && each.right().is(Op::BitNot) &&
            each.right().operand() == each.left())
            return like(each, -1);
        // One remainder is 0 just where the other is, and the truncating one has no cases.
        const bool asks_if_divides =
            (each.is(Op::Eq) || each.is(Op::Ne)) && each.left().is(Op::Mod) &&
            signed_ints.has(each.left().elem()) && each.right().is_constant(0);
        return asks_if_divides
                   ? make(each.op(), {make(Op::TRem, each.left().operands()), each.right()})
                   : each;
    });
}

std::vector<Case> cases_of_condition(const Query& query) {
    const Query choices = changed(query, as_choice);
    for (const Term side : {choices.left, choices.right, choices.hypothesis}) {
        for (const Term each : post_order(side, is_encoded)) {
            const auto choice = Select::match(each);
            if (!choice || each.elem() == Elem::Bool || !is_encoded(choice->condition)) continue;
            return {where_equal(choices, choice->condition, each.context().truth(true)),
                    where_equal(choices, choice->condition, each.context().truth(false))};
        }
    }
    return {};
}

std::vector<Case> cases_of_variable(const Query& query, z3::context& z3, size_t most) {
    const Term hypothesis = cheap_part(query.hypothesis, true);
    Term best;
    std::vector<Scalar> values;
    for (const Term variable : variables_worth_fixing(query, hypothesis)) {
        if (best && values.size() <= 1) break;
        if (auto fewer = all_values(z3, hypothesis, variable,
                                    best ? values.size() - 1 : std::min(most, most_values))) {
            best = variable;
            values = std::move(*fewer);
        }
    }
    // The last are the likeliest to be hard, and one case that fails ends the search.
    std::ranges::sort(values, std::greater(), &Scalar::bits);
    std::vector<Case> cases;
    cases.reserve(values.size());
    for (const Scalar value : values)
        cases.push_back(where_equal(query, best, best.context().constant(value)));
    return cases;
}

std::vector<Case> cases_of_amount(const Query& written) {
    const Query query = changed(written, std::identity());
    Term amount;
    for (const Term each : post_order(whole(query), is_encoded)) {
        if (is_unknown_shift(each) && is_encoded(each.right()) &&
            (!amount || each.right().size() < amount.size()))
            amount = each.right();
    }
    if (!amount) return {};
    const int width = bit_width(amount.elem());
    if (amount.is(Op::BitAnd) && amount.left().is(Op::Var) && amount.right().is_constant(width - 1))
        return cases_of_low_bits(query, amount);
    // Every other amount shifts all the bits out, as the width itself does.
    Query beyond = changed(query, [&](Term each) {
        return is_unknown_shift(each) && each.right() == amount
                   ? make(each.op(), {each.left(), like(amount, width)})
                   : each;
    });
    beyond.hypothesis = both(beyond.hypothesis, either(amount < 0, width <= amount));
    std::vector<Case> cases{{beyond, {}}};
    for (int value = width; value-- > 0;)
        cases.push_back(where_equal(query, amount, like(amount, value)));
    return cases;
}

}  // namespace pleat
