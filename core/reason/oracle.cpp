#include "core/reason/oracle.h"

#include <algorithm>

#include "core/reason/walk.h"
#include "core/support/budget.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

// What Z3 usually costs, in the steps of a budget.
constexpr int64_t steps_per_term = 1'000;
constexpr int64_t steps_to_give_up = 1'000'000;

bool has_floats(Term term) {
    return std::ranges::any_of(post_order(term), [](Term each) { return floats.has(each.elem()); });
}

}  // namespace

Proof Oracle::prove(Term claim) {
    const auto [entry, is_new] = proofs_.try_emplace({facts_.scope(), claim.id()});
    if (!is_new) {
        counts_.from_cache++;
    } else if (facts_.known(claim)) {
        counts_.by_facts++;
        entry->second.verdict = Verdict::Yes;
    } else {
        counts_.by_solver++;
        entry->second = ask_solver(claim);
    }
    return entry->second;
}

Proof Oracle::ask_solver(Term claim) {
    Context& context = claim.context();
    if (!context.budget().allows_proofs()) return {};
    Term hypothesis = context.truth(true);
    // One fact about floats would send a question about integers down the slowest route.
    Term left_out = hypothesis;
    const bool is_about_floats = has_floats(claim);
    for (const Term fact : facts_.conditions()) {
        Term& group = is_about_floats || !has_floats(fact) ? hypothesis : left_out;
        group = both(group, fact);
    }
    const Term lane = context.variable("lane'");
    if (claim.type().is_vector())
        hypothesis = both(hypothesis, is_below(lane, context.index(claim.type().lanes)));
    if (!solver_) solver_ = std::make_unique<Solver>();
    Answer answer = solver_->decide(
        {expand_declared(hypothesis), lane_of(expand_declared(claim), lane), context.truth(true)},
        Effort::Compiling);
    context.budget().spend(steps_per_term *
                               std::ssize(post_order(both(hypothesis, lane_of(claim, lane)))) +
                           (answer.verdict == Verdict::Unknown ? steps_to_give_up : 0));
    if (answer.verdict == Verdict::No) {
        for (const Term variable : free_variables(left_out))
            answer.counterexample.try_emplace(variable, Scalar{variable.elem(), 0});
        if (evaluate(left_out, answer.counterexample) != Scalar::truth(true)) answer = {};
    }
    return {answer.verdict, Tier::Solver, std::move(answer.counterexample)};
}

std::optional<int64_t> Oracle::upper_bound(Term term, Tier up_to) {
    constexpr int64_t farthest = int64_t{1} << 60;
    const Term value = cast(Elem::Index, term);
    const Interval range = facts_.interval(term);
    int64_t proved = static_cast<int64_t>(std::min<Wide>(range.high, farthest));
    int64_t failed = static_cast<int64_t>(std::max<Wide>(range.low - 1, -farthest));
    if (range.high > farthest && !holds(value <= proved, up_to)) return std::nullopt;
    // Most bounds are small, so steps double outwards from zero before they halve.
    while (proved - failed > 1) {
        int64_t guess = failed + (proved - failed) / 2;
        if (failed < 0 && proved > 0) guess = 0;
        if (failed >= 0) guess = std::min(guess, 2 * failed + 1);
        if (proved <= 0) guess = std::max(guess, 2 * proved - 1);
        (holds(value <= guess, up_to) ? proved : failed) = guess;
    }
    return proved;
}

Interval Oracle::constant_bounds(Term term, Tier up_to) {
    Interval range = facts_.interval(term);
    if (const std::optional<int64_t> high = upper_bound(term, up_to)) range.high = *high;
    if (const std::optional<int64_t> low = upper_bound(-cast(Elem::Index, term), up_to))
        range.low = -*low;
    return range;
}

Direction Oracle::direction(Term term, Term variable, Range range, Tier up_to) {
    const FactScope scope(facts_);
    enter_body(facts_, serial_loop(variable, range, nothing(term.context())));
    const Direction evident = direction_by_structure(term, variable, facts_);
    if (evident != Direction::Unknown || term.reads_memory()) return evident;
    facts_.assume(variable + 1 < range.end);
    const Term next = substitute(term, variable, variable + 1);
    for (const Tier tier : {Tier::Facts, up_to}) {
        if (holds(term <= next, tier))
            return holds(next <= term, tier) ? Direction::Constant : Direction::Rising;
        if (holds(next <= term, tier)) return Direction::Falling;
    }
    return Direction::Unknown;
}

}  // namespace pleat
