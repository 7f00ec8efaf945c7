// When iterations may run in another order than the program gives.
#include <fmt/core.h>

#include <algorithm>

#include "core/interpret/arguments.h"
#include "passes/analysis/footprint.h"
#include "passes/stages/loop_nest.h"

namespace pleat {
namespace {

// Whether two iterations that update one place give the same result in either order.
bool update_commutes(const Define& update) {
    Context& context = update.array.context();
    const Provide provide = Provide::of(find_all(update.value, Op::Provide)[0]);
    const Term place = read(update.array, provide.coordinates);
    if (uses(list(context, provide.coordinates), update.array)) return false;
    for (const Term each : find_all(provide.value, Op::Read)) {
        if (each[0] == update.array && each != place) return false;
    }
    const auto step = [&](const std::vector<Term>& state, std::string_view iteration) {
        TermMap<Term> counters;
        for (const Term loop : find_all(update.value, Op::For))
            counters[loop[0]] = context.variable(fmt::format("{}'{}", loop[0].name(), iteration));
        const Term value = transform(provide.value, nullptr, [&](Term each) {
            if (each == place) return tuple(state);
            if (!each.is(Op::Part)) return each;
            // The solver knows arrays of one value, so each part gets an array of its own.
            if (!each[0].is(Op::Read)) return part(each[0], each.payload());
            return read(part_variable(each[0][0], each.payload()), coordinates_of(each[0]));
        });
        std::vector<Term> next = state;
        for (size_t i = 0; i < state.size(); i++) {
            if (!part(value, i).is(Op::Undef)) next[i] = part(value, i);
        }
        // The state already holds the other iteration's counters, under other names.
        for (Term& each : next) each = expand_declared(substitute(each, counters));
        return next;
    };
    std::vector<Term> start;
    for (const Elem elem : context.parts(update.array.type()))
        start.push_back(context.variable(fmt::format("state'{}", start.size()), elem));
    const std::vector<Term> one_way = step(step(start, "a"), "b");
    const std::vector<Term> other_way = step(step(start, "b"), "a");
    Solver solver;
    for (size_t i = 0; i < start.size(); i++) {
        if (solver.decide({context.truth(true), one_way[i], other_way[i]}, Effort::Compiling)
                .verdict != Verdict::Yes)
            return false;
    }
    return true;
}

}  // namespace

bool iterations_are_disjoint(Compilation& compilation, const Loop& loop, Term array) {
    const FactScope scope(compilation.facts());
    compilation.facts().enter_operand(loop.term(), 4);
    const std::optional<Box> box = footprint_box(compilation, loop.body, array, Access::Both);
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
    std::optional<bool> commutes;
    const auto require_commuting = [&](const Location& where, const std::string& problem) {
        if (!commutes) commutes = update_commutes(update.define);
        if (!*commutes) {
            throw Error(
                where,
                fmt::format("{}, and the result of the update of '{}' may depend on their order",
                            problem, stage.array.name()),
                "sums of integers, min and max take any order; sums of floats do not");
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
        if (is_in_question && !iterations_are_disjoint(compilation, loop, stage.array)) {
            shared_loops++;
            const std::string problem =
                fmt::format("iterations of '{}' may touch the same element", dimension.name);
            if (!loop.is_serial() && !update.atomic) {
                throw Error(dimension.scheduled_at,
                            fmt::format("this would race: {} of '{}'", problem, stage.array.name()),
                            "keep the loop serial, or add the directive atomic");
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
