#include "core/logic/solver.h"

#include <algorithm>

#include "core/logic/attempt.h"
#include "core/logic/case_search.h"
#include "core/logic/counterexample.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

// Z3 and the nonlinear route recurse over terms.
constexpr int tallest_query = 2000;

// Cheap routes come first, and a route that needs much effort gets it last.
Answer by_best_route(z3::context& z3, const Query& query, Effort effort) {
    const Theories theories(whole(query));
    const bool is_proving = effort == Effort::Proving;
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
    const bool blasts_later = is_proving && theories.has_wide_products && !theories.has_floats;
    attempt(tries_bits && !theories.has_index && !blasts_later,
            [&] { return bits.by_bits(brief); });
    // Here a model that is no witness rests on an unknown function, and so it will in some case.
    const bool is_beyond_cases = answer.has_abstract_model;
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
    attempt(is_proving, [&] {
        const std::optional<Assignment> found = search_counterexample(query);
        return found ? Answer{Verdict::No, *found} : Answer();
    });
    const auto by_cases = [&] { return decide_by_cases(z3, query, 3 * full / 2); };
    attempt(is_proving && tries_bits && !theories.has_index && !is_beyond_cases, by_cases);
    attempt(theories.is_nonlinear && is_proving, [&] {
        return integer.by_lemmas({rlimit_unit, 200}, Quotients::Reduced);
    });
    attempt(theories.is_nonlinear, [&] {
        return integer.by_lemmas(is_proving ? NonlinearBudget{4 * rlimit_unit, 3000}
                                            : NonlinearBudget{brief / 2, 24});
    });
    attempt(is_proving && theories.has_index &&
                (theories.is_nonlinear ? !answer.has_abstract_model
                                       : theories.has_unknown_shifts && theories.multiplies),
            by_cases);
    // In these last routes Z3 counts its effort poorly, so they are left to a caller that can stop
    // it.
    attempt(theories.is_nonlinear && is_proving, [&] { return integer.by_core(full / 20); });
    attempt(tries_bits && (is_proving || !theories.has_index), [&] { return bits.by_bits(full); });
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
