// Places each stage's loops, consumers first, so that the region a stage must cover can be read off
// the loops that are already there.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/ir/source_map.h"
#include "core/term/canonical.h"
#include "core/term/evaluate.h"
#include "passes/analysis/entry.h"
#include "passes/analysis/footprint.h"
#include "passes/analysis/inner_stages.h"
#include "passes/analysis/stored_values.h"
#include "passes/arrays/lower.h"
#include "passes/passes.h"
#include "passes/stages/inline_stage.h"
#include "passes/stages/lane_counts.h"
#include "passes/stages/loop_nest.h"
#include "passes/stages/needed_region.h"
#include "passes/stages/prefetch.h"

namespace pleat {
namespace {

using Change = std::function<Term(Term)>;

class Placer {
public:
    // Adds to `checks` those that its regions rest on.
    Placer(Compilation& compilation, const Stage& stage, std::vector<Term>& checks)
        : compilation_(compilation),
          stage_(stage),
          checks_(checks),
          array_(stage.array),
          mentions_(stage.array) {}

    Term place(Term body) {
        const Parameter* output = compilation_.pipeline.parameter(array_);
        if (stage_.is_inline) return with_stage_inline(compilation_, stage_, body);
        if (output == nullptr && !mentions_.in(body)) return warn_of_unused(body);
        produce_ = produce_stage(compilation_, stage_);
        if (output != nullptr) return place_output(body, *output);

        const Site compute = stage_.compute.value_or(stage_.store.value_or(Site()));
        const Site store = stage_.store.value_or(compute);
        body = at(compute, body, [&](Term readers) {
            return block({produced(region(readers, Accesses::Reads)), consume(array_, readers)});
        });
        require_inside(body, Op::Consume, compute,
                       "is read outside the loop in which it is computed");
        body = at(store, body, [&](Term users) { return stored(users); });
        require_inside(body, Op::Realize, store,
                       "is computed outside the loop in which it is stored");
        return body;
    }

private:
    [[noreturn]] void fail(const Location& where, const std::string& message,
                           std::string hint = "") const {
        throw Error(where.source ? where : compilation_.pipeline.location_of(array_),
                    fmt::format("'{}' {}", array_.name(), message), std::move(hint));
    }

    Term warn_of_unused(Term body) {
        const std::vector<Directive>& schedule = compilation_.pipeline.schedule;
        const auto first = std::ranges::find(schedule, array_, &Directive::stage);
        if (first != schedule.end())
            compilation_.warn(
                first->where,
                fmt::format("no output needs '{}', so its schedule has no effect", array_.name()));
        return body;
    }

    Region region(Term statement, Accesses access) {
        NeededRegion needed = needed_region(compilation_, statement, array_, access);
        for (const Term each : needed.checks) {
            if (std::ranges::count(checks_, each) == 0) checks_.push_back(each);
        }
        return std::move(needed.region);
    }

    Term produced(const Region& region) {
        produce_.region = region;
        return produce_.term();
    }

    // Whether the statement computes the stage. No parallel loop on the way there may share
    // storage.
    bool require_no_race(Term statement) {
        if (!mentions_.in(statement)) return false;
        if (statement.is(Op::Produce) && array_of(statement) == array_) return true;
        bool computes = false;
        compilation_.map_children(statement, [&](Term child) {
            computes |= require_no_race(child);
            return child;
        });
        if (computes && statement.is(Op::For) && Loop::of(statement).has(Attribute::Parallel) &&
            !iterations_are_disjoint(compilation_, Loop::of(statement), array_)) {
            fail(stage_.store->where,
                 fmt::format("would race: it is stored outside the parallel loop '{}' and computed "
                             "inside it",
                             Loop::of(statement).variable.name()),
                 fmt::format("use store_at({})", Loop::of(statement).variable.name()));
        }
        return computes;
    }

    Term realized(Term users) {
        std::vector<Term> attributes = stage_.storage;
        if (stage_.hoist)
            attributes.push_back(attribute(users.context(), Attribute::Hoisted,
                                           {label(users.context(), stage_.hoist->loop)}));
        if (stage_.store) require_no_race(users);
        return Realize{array_, region(users, Accesses::Both), list(users.context(), attributes),
                       users}
            .term();
    }

    bool leads_to_versions(Term statement) const {
        if (const auto choice = If::match(statement)) return !is_nothing(choice->otherwise);
        return statement.is(Op::Produce) && array_of(statement) != array_ &&
               leads_to_versions(statement.last());
    }

    // Each version of a reader gets storage of its own, so that the stage can slide there.
    Term stored(Term users) {
        if (!leads_to_versions(users)) return realized(users);
        return compilation_.map_children(users, [&](Term child) {
            return mentions_.in(child) ? around_uses(child, [&](Term each) { return stored(each); })
                                       : child;
        });
    }

    // An output that is needed beyond its shape is computed in storage of its own, and copied.
    Term place_output(Term body, const Parameter& output) {
        Context& context = body.context();
        Region shape;
        for (const Term size : output.shape) shape.push_back({context.index(0), size});
        Region needed = shape;
        if (mentions_.in(body)) {
            const Region read = region(body, Accesses::Reads);
            for (size_t d = 0; d < shape.size(); d++)
                needed[d] =
                    compilation_.simplify(hull(Bounds::of(shape[d]), Bounds::of(read[d])).range());
            body = consume(array_, body);
        }
        const Term production = produced(needed);
        bool fits = true;
        if (stage_.definitions.size() > 1 || needed != shape) {
            const std::vector<Touch> touches =
                footprint(compilation_, production, array_, Accesses::Both);
            for (size_t d = 0; d < shape.size(); d++)
                fits = fits && stays_within(compilation_, touches, d, shape[d], Tier::Solver);
        }
        if (fits) {
            // An output never slides, so its loops can name their ranges, which gives inner stages
            // facts.
            TermMap<Term> ends;
            for (const auto& [variable, value] : Produce::of(production).bindings())
                ends[variable] = value;
            return block({substitute(production.last(), ends), body});
        }

        compilation_.remark(
            array_,
            fmt::format("'{}' may be needed beyond its shape, so it is computed apart and copied",
                        array_.name()));
        const Term whole = context.fresh(fmt::format("{}.whole", array_.name()), array_.type());
        compilation_.pipeline.declared_at[whole] = compilation_.pipeline.location_of(array_);
        std::vector<Term> point;
        for (size_t d = 0; d < shape.size(); d++)
            point.push_back(loop_variable(whole, fmt::format("copy{}", d)));
        const Term copy =
            serial_loops(point, shape, Provide{array_, point, read(whole, point)}.term());
        const Term users = block({substitute(production, array_, whole), consume(whole, copy),
                                  substitute(body, array_, whole)});
        array_ = whole;
        return Realize{whole, region(users, Accesses::Both), list(context, Terms()), users}.term();
    }

    // Applies `change` to the shortest run of statements that holds every use, looking into blocks
    // and the storage of other stages but into no loop.
    Term around_uses(Term statement, const Change& change) {
        if (statement.is(Op::Realize) ||
            (statement.is(Op::Consume) && array_of(statement) != array_)) {
            return with_operand(statement, statement.arity() - 1,
                                around_uses(statement.last(), change));
        }
        // The guard of a reordered split keeps the stage's region inside that of the whole loop.
        const bool is_guard = (statement.is(Op::Let) && !mentions_.in(Let::of(statement).value)) ||
                              (statement.is(Op::If) && !mentions_.in(If::of(statement).condition) &&
                               is_nothing(If::of(statement).otherwise));
        if (is_guard)
            return compilation_.map_children(statement, [&](Term child) {
                return is_nothing(child) ? child : around_uses(child, change);
            });
        if (!statement.is(Op::Block)) return change(statement);
        const Terms items = statement.operands();
        size_t first = 0;
        size_t end = items.size();
        while (!mentions_.in(items[first])) first++;
        while (!mentions_.in(items[end - 1])) end--;
        std::vector<Term> result(items.begin(), items.end());
        result[first] = end - first == 1
                            ? around_uses(items[first], change)
                            : change(block(statement.context(), items.subspan(first, end - first)));
        result.erase(result.begin() + static_cast<ptrdiff_t>(first) + 1,
                     result.begin() + static_cast<ptrdiff_t>(end));
        return block(statement.context(), result);
    }

    Term at(const Site& site, Term body, const Change& change) {
        if (site.is_root()) return around_uses(body, change);
        std::vector<std::string> candidates{"root"};
        bool is_found = false;
        Term vectorised;
        const Change visit = [&](Term statement) {
            if (!mentions_.in(statement) ||
                (statement.is(Op::Produce) && array_of(statement) == array_))
                return statement;
            if (!statement.is(Op::For) || !mentions_.in(statement.last()))
                return compilation_.map_children(statement, visit);
            const Loop loop = Loop::of(statement);
            const Term outer = std::exchange(
                vectorised, loop.has(Attribute::Vectorized) ? loop.variable : vectorised);
            if (!vectorised) candidates.emplace_back(loop.variable.name());
            const bool is_site = loop.variable.name() == site.loop;
            if (is_site && vectorised)
                fail(site.where, fmt::format("cannot be placed inside the vectorised loop '{}'",
                                             vectorised.name()));
            is_found |= is_site;
            const Term result = compilation_.map_children(
                statement,
                is_site ? [&](Term child) { return around_uses(child, change); } : visit);
            vectorised = outer;
            return result;
        };
        body = visit(body);
        if (!is_found)
            fail(site.where, fmt::format("is not used inside any loop called '{}'", site.loop),
                 fmt::format("the places around its uses are: {}", fmt::join(candidates, ", ")));
        return body;
    }

    void require_inside(Term body, Op wrapper, const Site& site, const std::string& problem) {
        const std::function<void(Term)> visit = [&](Term term) {
            if (!mentions_.in(term) || (term.is(wrapper) && array_of(term) == array_)) return;
            if (wrapper == Op::Consume && term.is(Op::Produce) && array_of(term) == array_) return;
            if (!is_statement(term))
                fail(site.where, fmt::format("{}, '{}'", problem, site.loop),
                     "choose a loop further out");
            for (const Term operand : term.operands()) visit(operand);
        };
        visit(body);
    }

    Compilation& compilation_;
    const Stage& stage_;
    std::vector<Term>& checks_;
    Term array_;
    Mentions mentions_;
    Produce produce_;
};

std::vector<Term> entry_checks(Pipeline& pipeline, const std::vector<Stage>& stages) {
    std::vector<Term> checks;
    for (const auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (const auto& [variable, shape] : *group) {
            for (const Term size : shape)
                checks.push_back(
                    check(0 <= size,
                          fmt::format("a size of '{}' is {{}}, which is negative", variable.name()),
                          {size}));
        }
    }
    for (const Term item : list_operands(Op::Block, pipeline.body)) {
        if (item.is(Op::Check)) checks.push_back(item);
    }
    for (const Stage& stage : stages) {
        for (const Split& split : stage.all_splits()) {
            const std::string message =
                fmt::format("the factor that splits '{}' of '{}' is {{}}; it must be at least 1",
                            split.whole, stage.written_as.name());
            checks.push_back(source_map_of(pipeline).placed(
                check(0 < split.factor, message, {split.factor}), split.where));
        }
    }
    std::erase_if(checks, [](Term each) {
        return evaluate(Check::of(each).condition, {}) == Scalar::truth(true);
    });
    return checks;
}

Term with_empty_regions_skipped(Compilation& compilation, Term body) {
    return compilation.rewrite(body, Op::Produce, [&](Term statement) {
        Produce produce = Produce::of(statement);
        if (!produce.body.contains(Op::Produce)) return statement;
        for (size_t d = 0; d < produce.region.size(); d++)
            produce.body = body_unless_empty(compilation, produce, d);
        const FactScope scope(compilation.facts());
        for (const Range& asked : produce.variables)
            compilation.facts().assume(asked.begin < asked.end);
        produce.body = with_empty_regions_skipped(compilation, produce.body);
        return produce.term();
    });
}

Term has_output(const Pipeline& pipeline) {
    Term any = pipeline.context().truth(false);
    for (const Parameter& output : pipeline.outputs) {
        Term is_filled = pipeline.context().truth(true);
        for (const Term size : output.shape) is_filled = both(is_filled, 0 < size);
        any = either(any, is_filled);
    }
    return any;
}

}  // namespace

void build_loops(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    pipeline.level = Level::Loops;  // Bounds may be simplified with every rule.
    pipeline.body = with_bounded_coordinates(compilation, pipeline.body);
    ArrayLoops array_loops(compilation);
    const std::vector<Stage> stages = scheduled_stages(compilation);
    std::vector<Term> items = entry_checks(pipeline, stages);
    const Term has_work = compilation.simplify(has_output(pipeline));

    const FactScope scope(compilation.facts());
    for (const Term each : items) compilation.facts().assume(Check::of(each).condition);
    compilation.facts().assume(has_work);
    Term body = nothing(compilation.context());
    std::vector<Term> region_checks;
    for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage)
        body = Placer(compilation, *stage, region_checks)
                   .place(array_loops.around(body, stage->written_as));
    body = array_loops.around(body);
    body = with_lane_counts(compilation, body);
    for (const Stage& stage : stages) {
        if (stage.prefetches.empty() || !Mentions(stage.array).in(body)) continue;
        for (const PrefetchRequest& request : stage.prefetches)
            body = with_prefetch(compilation, body, stage, request);
    }
    body = after_checks(region_checks, with_empty_regions_skipped(compilation, body));
    items.push_back(has_work.is_constant(1) ? body : if_then(has_work, body));
    pipeline.body = block(compilation.context(), items);
    pipeline.followed = std::exchange(pipeline.schedule, {});
}

}  // namespace pleat
