#include "passes/loops/spills.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "passes/analysis/footprint.h"
#include "passes/analysis/inner_stages.h"

namespace pleat {
namespace {

// Those that are stored outside the body, and touched by a stage that is computed in it.
std::vector<Term> arrays_of_inner_stages(Term body) {
    TermSet seen;
    for (const Term each : find_all(body, Op::Realize)) seen.insert(array_of(each));
    std::vector<Term> arrays;
    for (const Term each : post_order(list(body.context(), find_all(body, Op::Produce)))) {
        const bool is_access = each.is(Op::Read) || each.is(Op::Provide) || each.is(Op::Window);
        if (is_access && seen.insert(array_of(each)).second) arrays.push_back(array_of(each));
    }
    return arrays;
}

}  // namespace

Spills::Spills(Compilation& compilation, Produce produce)
    : compilation_(compilation), produce_(std::move(produce)) {
    const std::vector<Touch> writes =
        footprint(compilation, produce_.body, produce_.array, Accesses::Writes);
    for (size_t d = 0; d < produce_.variables.size(); d++)
        writes_outside_.push_back(!stays_within(compilation, writes, d, produce_.variables[d]));
}

std::string Spills::objection(size_t dimension, bool in_all_dimensions) {
    if (writes_outside_[dimension] ||
        (in_all_dimensions && std::ranges::count(writes_outside_, true) > 0)) {
        return blames_rounding(produce_.array)
                   ? "it is rounded up beyond the region that is asked for"
                   : "an update writes outside the region that is asked for";
    }
    if (!shapes_inner_stages(produce_, dimension)) return "";
    for (const Term array : arrays_of_inner_stages(produce_.body)) {
        if (part_touches_no_more(array, dimension)) continue;
        for (const Term each : find_all(produce_.body, Op::Produce)) {
            if (blames_rounding(array_of(each))) break;
        }
        return fmt::format("from another start, the stages inside it might touch more of '{}'",
                           array.name());
    }
    return "";
}

bool Spills::part_touches_no_more(Term array, size_t dimension) {
    Context& context = compilation_.context();
    const Range whole = produce_.variables[dimension];
    const Range part{context.fresh("part.begin"), context.fresh("part.end")};
    const auto for_part = [&](Term term) {
        return substitute(term, {{whole.begin, part.begin}, {whole.end, part.end}});
    };
    const std::vector<Touch> touches =
        footprint(compilation_, produce_.body, array, Accesses::Both);
    const auto is_allowed_for = [&](const Touch& touch, size_t d, Term Bounds::*side) {
        if (!(touch.box[d].*side)) return true;
        const Term reach = for_part(touch.box[d].*side);
        Term is_inside = context.truth(false);
        for (const Touch& each : touches) {
            const Term limit = each.box[d].*side;
            if (!limit) continue;
            is_inside = either(
                is_inside,
                both(each.condition, side == &Bounds::low ? limit <= reach : reach <= limit));
        }
        return compilation_.oracle.holds(compilation_.simplify(is_inside), Tier::Solver);
    };
    return std::ranges::all_of(touches, [&](const Touch& touch) {
        const FactScope scope(compilation_.facts());
        for (const Term fact : {whole.begin <= part.begin, part.begin < part.end,
                                part.end <= whole.end, for_part(touch.condition)})
            compilation_.facts().assume(fact);
        for (size_t d = 0; d < touch.box.size(); d++) {
            if (!is_allowed_for(touch, d, &Bounds::low) || !is_allowed_for(touch, d, &Bounds::high))
                return false;
        }
        return true;
    });
}

bool Spills::blames_rounding(Term stage) {
    const auto rounds_up = [&](const Directive& each) {
        return each.stage == stage && !each.arguments.empty() &&
               each.arguments.back() == stage.context().variable("round_up");
    };
    const std::vector<Directive>& schedule = compilation_.pipeline.followed;
    const auto request = std::ranges::find_if(schedule, rounds_up);
    if (request == schedule.end()) return false;
    compilation_.warn(request->where,
                      fmt::format("round_up keeps '{}' from sliding", produce_.array.name()));
    return true;
}

}  // namespace pleat
