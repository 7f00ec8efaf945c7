// An accumulator goes outside the loops that its element does not depend on. One that a vectorised
// loop needs has an element for each lane, and the stage's own loops go around the lanes:
//
//     for x vectorized { total[x] = 0 }
//     for r { for x vectorized { total[x] += ... } }
//     for x vectorized { out[x] = ... total[x] ... }
#include "passes/stages/inline_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/entry.h"
#include "passes/analysis/footprint.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

bool uses_any(Terms terms, Terms variables) {
    return std::ranges::any_of(terms, [&](Term term) {
        return std::ranges::any_of(variables, [&](Term each) { return uses(term, each); });
    });
}

class InlinePlacer {
public:
    InlinePlacer(Compilation& compilation, const Stage& stage)
        : compilation_(compilation), stage_(stage), mentions_(stage.array) {}

    Term visit(Term statement) {
        if (!mentions_.in(statement)) return statement;
        if (const Term element = own_read(statement)) {
            // Other tasks may change what the element's coordinates read of the updated stage.
            if (statement.is(Op::Atomic) && uses(element, array_of(body_of(statement))))
                return atomic(visit(body_of(statement)));
            return computed(element, {}, statement, always_);
        }
        if (statement.is(Op::For)) {
            if (const auto [element, is_made] = invariant_read(statement, {}); element)
                return computed(element, {}, statement, is_made);
            std::vector<Term> lanes;
            if (const Term element = lane_read(statement, lanes))
                return computed(element, lanes, statement, always_);
        }
        return compilation_.map_children(statement, [&](Term child) { return visit(child); });
    }

private:
    struct HoistedRead {
        Term element;
        Term is_made;  // Whether the loops around it run at all.
    };

    // Inner ones first.
    std::vector<Term> own_reads(Term statement) const {
        std::vector<Term> reads;
        for (const Term expression : own_expressions(statement)) {
            if (expression.is(Op::Window) && array_of(expression) == stage_.array)
                throw Error(
                    compilation_.pipeline.location_of_directive(stage_.array, "compute_inline"),
                    fmt::format("'{}' has no storage to hand to an extern function",
                                stage_.array.name()));
            std::ranges::copy_if(find_all(expression, Op::Read), std::back_inserter(reads),
                                 [&](Term each) { return array_of(each) == stage_.array; });
        }
        return reads;
    }

    // This and the next two give null if there is none.
    Term own_read(Term statement) const {
        const std::vector<Term> reads = own_reads(statement);
        return reads.empty() ? Term() : reads.front();
    }

    // One that each iteration makes, at the same coordinates.
    HoistedRead invariant_read(Term statement, std::vector<Term> bound) {
        if (!mentions_.in(statement)) return {};
        for (const Term each : own_reads(statement)) {
            if (!uses_any(coordinates_of(each), bound) &&
                std::ranges::none_of(coordinates_of(each), &Term::reads_memory))
                return {each, always_};
        }
        if (statement.is(Op::If) || statement.is(Op::Produce)) return {};
        Term runs = always_;
        if (const auto loop = Loop::match(statement))
            runs = compilation_.simplify(loop->range.begin < loop->range.end);
        if (!bound.empty() && (runs.reads_memory() || uses_any(std::array{runs}, bound))) return {};
        std::ranges::copy(bound_variables(statement), std::back_inserter(bound));
        HoistedRead found;
        compilation_.map_children(statement, [&](Term inner) {
            if (!found.element) found = invariant_read(inner, bound);
            return inner;
        });
        if (!found.element) return {};
        // That one loop is empty says nothing of the same read beside it.
        const auto reads_it = [&](Term inner) {
            return std::ranges::count(find_all(inner, Op::Read), found.element) > 0;
        };
        if (found.is_made != always_ && std::ranges::count_if(statement.operands(), reads_it) > 1)
            return {};
        return {found.element, both(runs, found.is_made)};
    }

    // One of the statement that a vectorised loop holds, and the steps from that loop to it. They
    // are to run several times, so they must not depend on what the loop writes.
    Term lane_read(Term loop, std::vector<Term>& steps) const {
        if (!Loop::of(loop).has(Attribute::Vectorized)) return {};
        std::vector<Term> written = find_all(loop, Op::Provide);
        for (Term& each : written) each = array_of(each);
        for (Term inner = loop;; inner = inside_of(inner)) {
            if (const Term element = own_read(inner))
                return uses_any(coordinates_of(element), written) ? Term() : element;
            // The accumulator has room for every iteration, and data gives those no useful bound.
            if (inner != loop && inner.is(Op::For) && Loop::of(inner).range.extent().reads_memory())
                return {};
            const bool is_step = inner.is(Op::For) || inner.is(Op::Let) ||
                                 (inner.is(Op::If) && is_nothing(If::of(inner).otherwise));
            if (!is_step || uses_any(own_expressions(inner), written)) return {};
            steps.push_back(inner);
        }
    }

    Term computed(Term element, Terms lanes, Term reader, Term is_read) {
        Context& context = compilation_.context();
        std::vector<Term> point;
        for (const Term step : lanes) {
            if (step.is(Op::For)) point.push_back(Loop::of(step).variable);
        }
        const Term total = context.fresh(fmt::format("{}.total", stage_.array.name()),
                                         element.type().array(point.size()));
        compilation_.pipeline.declared_at[total] = compilation_.pipeline.location_of(stage_.array);
        const Term place = read(total, point);
        std::vector<Term> items;
        for (const ScheduledDefinition& each : stage_.definitions)
            items.push_back(definition_at(each.define, element, place, lanes));
        const std::optional<Box> box =
            footprint_box(compilation_, items.front(), total, Accesses::Writes);
        const std::optional<Region> region = box ? region_of(compilation_, *box) : std::nullopt;
        if (!region)
            throw Error(compilation_.pipeline.location_of(stage_.array),
                        fmt::format("'{}' is read in a vectorised loop that has no bounds",
                                    stage_.array.name()));
        if (is_read != always_) items = {if_then(is_read, block(context, items))};
        items.push_back(visit(transform(
            reader, Op::Read, [&](Term each) { return each == element ? place : each; })));
        return Realize{total, *region, list(context, Terms()), block(context, items)}.term();
    }

    // The definition, for the element alone and into the place.
    Term definition_at(const Define& define, Term element, Term place, Terms lanes) const {
        const Provide provide = define.provide();
        const Term value =
            transform(around(steps_of(define), provide.term()), nullptr, [&](Term each) {
                if (each.is(Op::Read) && array_of(each) == stage_.array) return place;
                if (each.is(Op::Provide))
                    return Provide{array_of(place), coordinates_of(place), Provide::of(each).value}
                        .term();
                if (!each.is(Op::For)) return each;
                const Loop loop = Loop::of(each);
                const Term counter = loop_variable(stage_.array, loop.variable.name());
                return serial_loop(counter, loop.range,
                                   substitute(loop.body, loop.variable, counter));
            });
        TermMap<Term> coordinates;
        for (size_t d = 0; d < provide.coordinates.size(); d++)
            coordinates[provide.coordinates[d]] = coordinates_of(element)[d];
        return with_lanes_innermost(substitute(value, coordinates), lanes);
    }

    // A loop leaves the steps only if it is known outside them whether it is reached.
    Term with_lanes_innermost(Term loops, Terms lanes) const {
        std::vector<Term> outside = tests_of_entry(lanes, {});
        if (!loops.is(Op::For) ||
            std::ssize(outside) + std::ranges::count(lanes, Op::Let, &Term::op) < std::ssize(lanes))
            return around(lanes, loops);
        std::erase_if(outside, [&](Term test) {
            return compilation_.known(compilation_.simplify(If::of(test).condition));
        });
        std::vector<Term> varying;
        for (const Term step : lanes)
            std::ranges::copy(bound_variables(step), std::back_inserter(varying));
        for (; loops.is(Op::For) && !uses_any(own_expressions(loops), varying);
             loops = body_of(loops))
            outside.push_back(loops);
        return around(outside, around(lanes, loops));
    }

    Compilation& compilation_;
    const Stage& stage_;
    Mentions mentions_;
    Term always_ = compilation_.context().truth(true);
};

}  // namespace

Term with_stage_inline(Compilation& compilation, const Stage& stage, Term statement) {
    return InlinePlacer(compilation, stage).visit(statement);
}

}  // namespace pleat
