#include "passes/loops/spills.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "passes/analysis/footprint.h"

namespace pleat {
namespace {

// Those of the stages that are computed in the body.
std::vector<Term> inner_accesses(Term body) {
    std::vector<Term> accesses = post_order(list(body.context(), find_all(body, Op::Produce)));
    std::erase_if(accesses, [](Term each) {
        return !each.is(Op::Read) && !each.is(Op::Provide) && !each.is(Op::Window);
    });
    return accesses;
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
    const Term array = strained_array(dimension);
    if (!array) return "";
    for (const Term each : find_all(produce_.body, Op::Produce)) {
        if (blames_rounding(array_of(each))) break;
    }
    return fmt::format("from another start, the stages inside it might touch more of '{}'",
                       array.name());
}

// Null if a part of the region takes the inner stages nowhere that matters.
Term Spills::strained_array(size_t dimension) {
    const Term body = produce_.body;
    const auto is_checked = [](Term each) { return each.contains(Op::Check); };
    const bool has_checks = std::ranges::any_of(find_all(body, Op::Produce), is_checked);
    // A check may fail at any new element, such as the corner of a tile that moves diagonally.
    for (const InnerStage& each : inner_stages(produce_, dimension)) {
        if ((has_checks && each.moved.size() > 1) || is_folded_where_it_moves(each))
            return each.array;
    }
    TermSet stored_inside;  // Such storage grows with the need.
    for (const Term each : find_all(body, Op::Realize)) stored_inside.insert(array_of(each));
    for (const Term access : inner_accesses(body)) {
        const bool matters =
            !stored_inside.contains(array_of(access)) || (has_checks && !access.is(Op::Read));
        if (matters && !part_goes_no_further(access, dimension)) return array_of(access);
    }
    return {};
}

// The factor that was asked for may not allow for one element more.
bool Spills::is_folded_where_it_moves(const InnerStage& stage) const {
    const auto folds = [&](Term each) {
        return (kind_of(each) == Attribute::Fold || kind_of(each) == Attribute::FoldBackward) &&
               std::ranges::count(stage.moved, Folding::of(each).dimension.payload()) > 0;
    };
    return std::ranges::any_of(find_all(compilation_.pipeline.body, Op::Realize), [&](Term each) {
        return array_of(each) == stage.array &&
               std::ranges::any_of(attributes_of(each).operands(), folds);
    });
}

// Each access is judged alone. The wide bounds of one that is checked each time were not allowed
// for, and would hide the others.
bool Spills::part_goes_no_further(Term access, size_t dimension) {
    Context& context = compilation_.context();
    const Term array = context.fresh("alone", array_of(access).type());
    const Terms operands = access.operands();
    const auto place =
        static_cast<size_t>(std::ranges::find(operands, array_of(access)) - operands.begin());
    const Term body = transform(produce_.body, access.op(), [&](Term each) {
        return each == access ? with_operand(each, place, array) : each;
    });
    const Range whole = produce_.variables[dimension];
    const Range part{context.fresh("part.begin"), context.fresh("part.end")};
    const auto for_part = [&](Term term) {
        return substitute(term, {{whole.begin, part.begin}, {whole.end, part.end}});
    };
    const std::vector<Touch> touches = footprint(compilation_, body, array, Accesses::Both);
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
