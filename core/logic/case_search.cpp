#include "core/logic/case_search.h"

#include <algorithm>
#include <array>

#include "core/logic/arithmetic_form.h"
#include "core/logic/attempt.h"
#include "core/logic/cases.h"
#include "core/logic/counterexample.h"

namespace pleat {
namespace {

enum class Route : uint8_t {
    OneBit,
    Congruence,
    Algebra,
    ExpandedAlgebra,
    Bits,
    Integers,
    Lemmas,
    FewValues,
    Condition,
    Amount,
};

constexpr int deepest_split = 5;

struct Round {
    std::vector<Route> routes;
    unsigned each_try;
    unsigned in_all;
    size_t most_cases;  // Z3 does not count what it costs to start on one.
};

class Search {
public:
    Search(z3::context& z3, const Round& round)
        : z3_(z3),
          meter_(z3, z3::solver::simple()),
          each_try_(round.each_try),
          last_effort_(effort_so_far() + round.in_all) {
        orders_.fill(round.routes);
    }

    Answer decide(const Query& query, int depth, size_t most_cases) {
        const Theories theories(whole(query));
        std::vector<Route>& order = orders_[depth];
        for (auto route = order.begin(); route != order.end(); ++route) {
            if (effort_so_far() > last_effort_) break;
            const std::vector<Case> cases =
                split(query, *route, depth < deepest_split ? most_cases : 0);
            Answer answer = cases.empty() ? try_whole(query, theories, *route)
                                          : each_of(cases, depth + 1, most_cases / cases.size());
            if (answer.verdict == Verdict::Unknown) {
                // Whatever a further split would do, this one has tried in its cases.
                if (!cases.empty() && depth > 0) break;
                continue;
            }
            // The cases of one split are alike, so what settled this one goes first in the next.
            if (cases.size() <= 2) std::rotate(order.begin(), route, route + 1);
            return answer;
        }
        return {};
    }

private:
    double effort_so_far() const {
        const z3::stats counts = meter_.statistics();
        for (unsigned i = 0; i < counts.size(); i++) {
            if (counts.key(i) == "rlimit count")
                return counts.is_uint(i) ? counts.uint_value(i) : counts.double_value(i);
        }
        return 0;
    }

    std::vector<Case> split(const Query& query, Route route, size_t most) {
        std::vector<Case> cases;
        if (route == Route::FewValues && most > 0) cases = cases_of_variable(query, z3_, most);
        if (route == Route::Condition) cases = cases_of_condition(query);
        if (route == Route::Amount) cases = cases_of_amount(query);
        if (cases.size() > most) cases.clear();
        return cases;
    }

    Answer each_of(const std::vector<Case>& cases, int depth, size_t most_cases) {
        for (const Case& each : cases) {
            Answer answer = decide(each.query, depth, most_cases);
            if (answer.verdict == Verdict::Yes) continue;
            answer.counterexample.insert(each.given.begin(), each.given.end());
            return answer;
        }
        return {Verdict::Yes, {}};
    }

    Answer try_whole(const Query& query, const Theories& theories, Route route) try {
        const auto bits = [&] { return Attempt(z3_, query, SizedAs::BitVectors); };
        const auto integer = [&] { return Attempt(z3_, query, SizedAs::Integers); };
        const bool has_words = theories.has_sized && !theories.has_index && !theories.has_floats;
        const bool has_numbers =
            (theories.multiplies || theories.has_index || !theories.has_bit_operations) &&
            !theories.has_floats;
        if (route == Route::OneBit && has_words && theories.has_unknown_shifts)
            return bits().by_one_bit(each_try_);
        if (route == Route::Congruence && has_words && theories.is_nonlinear)
            return bits().by_algebra(Laws::Congruence, each_try_);
        if (route == Route::Algebra && has_words)
            return bits().by_algebra(Laws::Cancelling, each_try_);
        if (route == Route::ExpandedAlgebra && has_words && theories.is_nonlinear)
            return bits().by_algebra(Laws::Distributing, each_try_);
        const bool is_dear_to_blast = (theories.has_index && theories.is_nonlinear) ||
                                      (theories.has_wide_products && each_try_ < rlimit_unit);
        if (route == Route::Bits && !is_dear_to_blast) return bits().by_bits(each_try_ / 2);
        if (route == Route::Integers && has_numbers && !theories.is_nonlinear)
            return integer().by_linear_core(each_try_ / 2);
        if (route == Route::Lemmas && has_numbers && theories.is_nonlinear)
            return Attempt(z3_, has_words ? in_arithmetic_form(query) : query, SizedAs::Integers)
                .by_lemmas({each_try_ / 2, static_cast<int>(each_try_ / 8000)}, Quotients::Reduced);
        return {};
    } catch (const z3::exception&) {
        // Some tactics throw when they reach the limit.
        return {};
    }

    z3::context& z3_;
    z3::solver meter_;  // Any solver tells what its whole context has spent.
    unsigned each_try_;
    double last_effort_;
    std::array<std::vector<Route>, deepest_split + 1> orders_;
};

}  // namespace

Answer decide_by_cases(z3::context& z3, const Query& query, unsigned effort) {
    using enum Route;
    // Many a query takes next to no effort by the right route, or in the right cases.
    const std::array<Round, 2> rounds{{{{OneBit, Congruence, Algebra, ExpandedAlgebra, Integers,
                                         Lemmas, Bits, FewValues, Condition},
                                        rlimit_unit / 5,
                                        effort / 6,
                                        600},
                                       {{OneBit, Lemmas, Congruence, Algebra, ExpandedAlgebra, Bits,
                                         Integers, FewValues, Condition, Amount},
                                        2 * rlimit_unit,
                                        effort,
                                        5000}}};
    const Query plain = made_plain(query);
    Answer answer;
    for (const Round& round : rounds) {
        if (answer.verdict == Verdict::Unknown)
            answer = Search(z3, round).decide(plain, 0, round.most_cases);
    }
    if (answer.verdict != Verdict::No) return answer;
    // A variable that dropped out of the case may have any value.
    for (const Term variable : query.variables())
        answer.counterexample.try_emplace(variable, Scalar{variable.elem(), 0});
    return is_counterexample(query, answer.counterexample) ? answer : Answer();
}

}  // namespace pleat
