#include "core/logic/solver.h"

#include <algorithm>

#include "core/ir/statement.h"
#include "core/logic/counterexample.h"
#include "core/logic/encoder.h"
#include "core/logic/nonlinear.h"
#include "core/logic/z3_solvers.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

constexpr unsigned rlimit_unit = 1'000'000;
// Z3 and the nonlinear route recurse over terms.
constexpr int tallest_query = 2000;
constexpr int most_enumerated = 300;

Term whole(const Query& query) {
    return list(query.left.context(), std::array{query.hypothesis, query.left, query.right});
}

struct Theories {
    bool has_sized = false;
    bool has_index = false;
    bool has_floats = false;
    bool has_bit_operations = false;
    bool has_unknown_functions = false;
    bool multiplies = false;
    bool is_nonlinear = false;

    explicit Theories(const Query& query) {
        for (const Term term : post_order(whole(query))) {
            has_sized |= sized_ints.has(term.elem());
            has_index |= term.elem() == Elem::Index;
            has_floats |= floats.has(term.elem());
            has_bit_operations |= info(term.op()).operands == sized_ints;
            has_unknown_functions |= is_transcendental(term.op());
            const bool divides =
                term.is(Op::Div) || term.is(Op::Mod) || term.is(Op::TDiv) || term.is(Op::TRem);
            if (!integers.has(term.elem()) || (!divides && !term.is(Op::Mul))) continue;
            multiplies = true;
            is_nonlinear |= !term[1].is(Op::Const) && (divides || !term[0].is(Op::Const));
        }
    }
};

// One query in one encoding.
class Attempt {
public:
    Attempt(z3::context& z3, const Query& query, SizedAs sized_as)
        : query_(query), encoder_(z3, sized_as), formula_(z3) {
        const z3::expr hypothesis = encoder_.encode(query.hypothesis);
        const z3::expr left = encoder_.encode(query.left);
        const z3::expr right = encoder_.encode(query.right);
        formula_ = z3::mk_and(encoder_.definitions()) && hypothesis && !(left == right);
    }

    const z3::expr& formula() const { return formula_; }

    Answer by_core(unsigned rlimit) {
        return run(z3::solver(formula_.ctx(), z3::solver::simple()), formula_, rlimit);
    }

    Answer by_linear_core(unsigned rlimit) {
        return run(linear_solver(formula_.ctx(), rlimit), formula_, rlimit);
    }

    Answer by_bits(unsigned rlimit) { return run(bit_blaster(), formula_, rlimit); }

    Answer by_lemmas(NonlinearBudget budget) {
        return {refute_nonlinear(formula_, encoder_.divisors(), budget) ? Verdict::Yes
                                                                        : Verdict::Unknown,
                {}};
    }

    // A guard often leaves a constant few values, such as the powers of two, and each is easy.
    Answer by_cases(unsigned rlimit) {
        z3::context& z3 = formula_.ctx();
        z3::solver cases = Theories(query_).has_floats ? z3::solver(z3, z3::solver::simple())
                                                       : z3::solver(z3, "QF_BV");
        cases = limited(cases, rlimit);
        cases.add(encoder_.encode(query_.hypothesis));
        z3::expr_vector variables(z3);
        for (const Term each : free_variables(query_.hypothesis))
            variables.push_back(encoder_.encode(each));
        std::vector<z3::expr> instances;
        for (z3::check_result found; (found = cases.check()) != z3::unsat;) {
            if (found == z3::unknown || variables.empty() || instances.size() == most_enumerated)
                return {};
            z3::expr_vector values(z3);
            z3::expr is_this_case = z3.bool_val(true);
            for (const z3::expr& variable : variables) {
                values.push_back(cases.get_model().eval(variable, true));
                is_this_case = is_this_case && variable == values.back();
            }
            cases.add(!is_this_case);
            instances.push_back(formula_.substitute(variables, values) && is_this_case);
        }
        for (const z3::expr& instance : instances) {
            Answer answer = run(bit_blaster(), instance, rlimit);
            if (answer.verdict != Verdict::Yes) return answer;
        }
        return {Verdict::Yes, {}};
    }

private:
    z3::solver bit_blaster() const {
        z3::context& z3 = formula_.ctx();
        const Theories theories(query_);
        if (theories.has_index || theories.has_unknown_functions) return {z3, z3::solver::simple()};
        return z3::tactic(z3, theories.has_floats ? "qffpbv" : "qfbv").mk_solver();
    }

    Answer run(const z3::solver& route, const z3::expr& formula, unsigned rlimit) {
        z3::solver solver = limited(route, rlimit);
        solver.add(formula);
        const z3::check_result result = solver.check();
        if (result != z3::sat) return {result == z3::unsat ? Verdict::Yes : Verdict::Unknown, {}};
        Assignment values;
        for (const Term variable : query_.variables()) {
            if (const std::optional<Scalar> value = encoder_.value_in(solver.get_model(), variable))
                values[variable] = *value;
        }
        // An unknown function, or an `index` beyond 64 bits, can give a model that is no witness.
        if (!is_counterexample(query_, values)) return {Verdict::Unknown, {}, true};
        return {Verdict::No, values};
    }

    Query query_;
    Encoder encoder_;
    z3::expr formula_;
};

// With a known amount a shift is a product or a quotient, which the integer routes can handle.
Answer by_shift_amounts(z3::context& z3, const Query& query) {
    std::vector<Term> amounts;
    for (const Term term : post_order(whole(query))) {
        if ((term.is(Op::Shl) || term.is(Op::Shr)) && term[1].is(Op::Var) &&
            std::ranges::count(amounts, term[1]) == 0)
            amounts.push_back(term[1]);
    }
    if (amounts.size() != 1) return {};
    const Term amount = amounts[0];
    const int width = bit_width(amount.elem());
    const Query beyond{both(query.hypothesis, either(amount < 0, width <= amount)), query.left,
                       query.right};
    Answer answer = Attempt(z3, beyond, SizedAs::BitVectors).by_bits(4 * rlimit_unit);
    for (int value = 0; value < width && answer.verdict == Verdict::Yes; value++) {
        const Term given = substitute(whole(query), amount, like(amount, value));
        answer = Attempt(z3, {given[0], given[1], given[2]}, SizedAs::Integers)
                     .by_lemmas({rlimit_unit, 100});
    }
    return answer;
}

// Cheap routes come first, and a route that needs much effort gets it last.
Answer by_best_route(z3::context& z3, const Query& query, Effort effort) {
    const Theories theories(query);
    const unsigned brief = rlimit_unit / 4;
    const unsigned full = effort == Effort::Proving ? 40 * rlimit_unit : 2 * brief;
    const bool tries_integers = !theories.has_sized || theories.has_index || theories.multiplies;
    const bool tries_bits = theories.has_sized || theories.has_floats;
    Attempt integer(z3, query, SizedAs::Integers);
    Attempt bits(z3, query, SizedAs::BitVectors);
    Answer answer;
    const auto attempt = [&](bool applies, auto route) {
        if (!applies || answer.verdict != Verdict::Unknown) return;
        const bool had_abstract_model = answer.has_abstract_model;
        answer = route();
        answer.has_abstract_model |= had_abstract_model;
    };
    attempt(tries_bits && !theories.has_index, [&] { return bits.by_bits(brief); });
    attempt(tries_integers && !theories.is_nonlinear && !theories.has_floats,
            [&] { return integer.by_linear_core(tries_bits ? brief : full); });
    attempt(true, [&] {
        const std::optional<Assignment> guess =
            guess_counterexample(query, effort == Effort::Proving ? 1000 : 100);
        return guess ? Answer{Verdict::No, *guess} : Answer();
    });
    // Here the integer encoding is exact, so its model is real, though beyond 64 bits.
    if (answer.has_abstract_model && theories.has_index && !theories.has_floats &&
        !theories.has_bit_operations)
        return answer;
    attempt(theories.is_nonlinear, [&] {
        return integer.by_lemmas(effort == Effort::Proving ? NonlinearBudget{4 * rlimit_unit, 3000}
                                                           : NonlinearBudget{brief / 2, 24});
    });
    attempt(tries_bits && !theories.has_index && effort == Effort::Proving,
            [&] { return bits.by_cases(full / 8); });
    attempt(theories.has_sized && theories.multiplies && effort == Effort::Proving,
            [&] { return by_shift_amounts(z3, query); });
    // In these last routes Z3 counts its effort poorly, so they are left to a caller that can stop
    // it.
    const bool can_be_stopped = effort == Effort::Proving;
    attempt(theories.is_nonlinear && can_be_stopped, [&] { return integer.by_core(full / 20); });
    attempt(tries_bits && (can_be_stopped || !theories.has_index),
            [&] { return bits.by_bits(full); });
    return answer;
}

// Z3 names a shared term `?x12` or `$x12` after all that its context has seen. A script is the key
// of a remembered proof, so it must not change when a rule is added before its own.
std::string renumbered(std::string_view script) {
    std::unordered_map<std::string_view, size_t> numbers;
    std::string text;
    for (size_t at = 0; at < script.size();) {
        const bool is_name = script.substr(at, 2) == "?x" || script.substr(at, 2) == "$x";
        const size_t end = is_name ? script.find_first_not_of("0123456789", at + 2) : at + 1;
        const std::string_view word = script.substr(at, end - at);
        text += word.substr(0, 2);
        if (is_name)
            text += std::to_string(numbers.try_emplace(word, numbers.size()).first->second);
        at += word.size();
    }
    return text;
}

}  // namespace

std::vector<Term> Query::variables() const {
    std::vector<Term> found = free_variables(whole(*this));
    std::erase_if(found, [](Term variable) { return variable.type().is_array(); });
    std::ranges::sort(found, precedes);
    return found;
}

struct Solver::Session {
    z3::context z3;
};

Solver::Solver() : session_(std::make_unique<Session>()) {}
Solver::~Solver() = default;

Answer Solver::decide(const Query& query, Effort effort) {
    if (whole(query).height() > tallest_query) return {};
    Answer answer;
    try {
        answer = by_best_route(session_->z3, query, effort);
    } catch (const z3::exception&) {
        // Some tactics throw when they reach the limit.
        return {};
    }
    if (answer.verdict == Verdict::No && effort == Effort::Proving) {
        answer.counterexample = shrink_counterexample(query, answer.counterexample);
    }
    return answer;
}

std::string Solver::smt_lib(const Query& query) {
    z3::context& z3 = session_->z3;
    Z3_set_ast_print_mode(z3, Z3_PRINT_SMTLIB2_COMPLIANT);
    const Attempt attempt(z3, query, SizedAs::BitVectors);
    return renumbered(
        Z3_benchmark_to_smtlib_string(z3, "", "ALL", "unknown", "", 0, nullptr, attempt.formula()));
}

std::string Solver::version() {
    return Z3_get_full_version();
}

std::string to_string(const Assignment& values) {
    std::vector<Term> variables;
    for (const auto& entry : values) variables.push_back(entry.first);
    std::ranges::sort(variables, precedes);
    std::string text;
    for (const Term variable : variables) {
        text += (text.empty() ? "" : ", ") + std::string(variable.name()) + " = " +
                to_string(values.at(variable));
    }
    return text;
}

}  // namespace pleat
