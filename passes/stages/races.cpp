// When iterations may run in another order than the program gives.
#include <fmt/format.h>

#include <algorithm>

#include "core/reason/walk.h"
#include "passes/analysis/entry.h"
#include "passes/analysis/footprint.h"
#include "passes/stages/loop_nest.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

// An element that a statement reads or writes, for the values of its loops that meet the condition.
struct Visit {
    Term condition;
    std::vector<Term> coordinates;
};

// For the nest of an update, whose one write comes last. Each let is written out.
void add_visits(Term statement, Term array, Term condition, std::vector<Visit>& visits) {
    if (statement.is(Op::Atomic)) statement = body_of(statement);
    for (const Term expression : own_expressions(statement)) {
        for (const Term each : find_all(expression, Op::Read)) {
            if (array_of(each) == array)
                visits.push_back(
                    {condition, {coordinates_of(each).begin(), coordinates_of(each).end()}});
        }
    }
    switch (statement.op()) {
    case Op::Let:
        return add_visits(
            substitute(statement.last(), Let::of(statement).variable, Let::of(statement).value),
            array, condition, visits);
    case Op::If:
        return add_visits(If::of(statement).then, array,
                          both(condition, If::of(statement).condition), visits);
    case Op::For:
        return add_visits(
            statement.last(), array,
            both(condition, Loop::of(statement).range.holds(Loop::of(statement).variable)), visits);
    default: visits.push_back({condition, Provide::of(statement).coordinates});
    }
}

// Whether no iteration of an update's loop touches the element that another writes. Unlike their
// boxes, this tells the row that is read from the row that is written.
bool writes_are_private(Compilation& compilation, const Loop& loop, Term array) {
    Context& context = compilation.context();
    std::vector<Visit> visits;
    add_visits(loop.term(), array, context.truth(true), visits);
    TermMap<Term> others;
    for (const Term each : find_all(loop.term(), Op::For))
        others[Loop::of(each).variable] =
            context.variable(fmt::format("{}'", Loop::of(each).variable.name()));
    const Visit write = visits.back();
    return std::ranges::all_of(visits, [&](const Visit& visit) {
        Term meet = both(write.condition, substitute(visit.condition, others));
        for (size_t d = 0; d < write.coordinates.size(); d++)
            meet = both(meet, eq(write.coordinates[d], substitute(visit.coordinates[d], others)));
        // The solver takes an array for a function, which one that is being updated is not.
        return !uses(meet, array) &&
               compilation.oracle.prove(implies(meet, eq(loop.variable, others.at(loop.variable))));
    });
}

}  // namespace

bool iterations_are_disjoint(Compilation& compilation, const Loop& loop, Term array) {
    if (compilation.known(loop.range.extent() <= 1)) return true;
    const FactScope scope(compilation.facts());
    enter_body(compilation.facts(), loop.term());
    const std::optional<Box> box = footprint_box(compilation, loop.body, array, Accesses::Both);
    if (!box) return true;
    const Term later = compilation.context().variable("later'");
    compilation.facts().assume(both(loop.variable < later, later < loop.range.end));
    Term apart = compilation.context().truth(false);
    for (const Bounds& bounds : *box) {
        if (!bounds.is_bounded()) continue;
        apart = either(apart, either(bounds.high < substitute(bounds.low, loop.variable, later),
                                     substitute(bounds.high, loop.variable, later) < bounds.low));
    }
    return static_cast<bool>(compilation.oracle.prove(apart));
}

void check_update_order(Compilation& compilation, const Stage& stage,
                        const ScheduledDefinition& update, Term nest) {
    if (update.atomic && is_accumulation(update.define, compilation.floats)) return;
    std::optional<bool> commutes;
    const auto require_commuting = [&](const Location& where, const std::string& problem) {
        if (!commutes) commutes = update_commutes(update.define, compilation.floats);
        if (!*commutes) {
            throw Error(
                where,
                fmt::format("{}, and the result of the update of '{}' may depend on their order",
                            problem, stage.array.name()),
                "sums of integers, min and max take any order; sums of floats do only with "
                "--fast-math");
        }
    };
    int shared_loops = 0;
    const std::function<Term(Term)> visit = [&](Term statement) {
        const Loop loop = Loop::of(statement);
        const Dimension& dimension =
            *std::ranges::find_if(update.dimensions, [&](const Dimension& each) {
                return loop_variable(stage.array, each.name) == loop.variable;
            });
        const bool is_in_question =
            dimension.is_reduction && (!loop.is_serial() || update.reordered_reduction);
        if (is_in_question && !iterations_are_disjoint(compilation, loop, stage.array) &&
            !writes_are_private(compilation, loop, stage.array)) {
            shared_loops++;
            const std::string problem =
                fmt::format("iterations of '{}' may touch the same element", dimension.name);
            if (!loop.is_serial() && !update.atomic) {
                throw Error(
                    dimension.scheduled_at,
                    fmt::format("this would race: {} of '{}'", problem, stage.array.name()),
                    "keep the loop serial, or if its iterations commute add the directive atomic");
            }
            if (!loop.is_serial()) require_commuting(dimension.scheduled_at, problem);
        }
        return compilation.rewrite_inside(statement, Op::For, visit);
    };
    compilation.rewrite(nest, Op::For, visit);
    if (update.reordered_reduction && shared_loops > 0)
        require_commuting(*update.reordered_reduction,
                          "this reorders iterations that may touch the same element");
}

}  // namespace pleat
