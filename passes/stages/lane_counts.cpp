#include "passes/stages/lane_counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "passes/stages/schedule.h"

namespace pleat {
namespace {

class LaneCounter {
public:
    LaneCounter(Compilation& compilation, Term body) : compilation_(compilation) {
        for (const Term produce : find_all(body, Op::Produce)) {
            for (const auto& [variable, value] : Produce::of(produce).bindings())
                regions_[variable] = value;
        }
    }

    Term counted(Term statement) {
        Loop loop = Loop::of(compilation_.rewrite_inside(statement, Op::For,
                                                         [&](Term each) { return counted(each); }));
        Term marked = loop.attributes.arity() == 1 ? loop.attributes.operand() : Term();
        if (!marked) return loop.term();
        if (kind_of(marked) == Attribute::Vectorized) require_no_threads(loop);
        if (marked.arity() == 1 && marked.operand().payload() <= 0)
            marked = with_count(loop, marked);
        if (compilation_.pipeline.declared_at.contains(loop.variable))
            compilation_.requests.push_back({loop.variable, marked});
        loop.attributes = list(compilation_.context(), std::array{marked});
        return loop.term();
    }

    Term recounted(Term statement) {
        Loop loop = Loop::of(compilation_.rewrite_inside(
            statement, Op::For, [&](Term each) { return recounted(each); }));
        const Term marked = loop.copying();
        if (!marked || compilation_.known(loop.range.extent() <= marked.operand()))
            return loop.term();
        const int64_t most = most_iterations(loop);
        if (most <= loop.copies() || most > limit_of(kind_of(marked))) return loop.term();
        Context& context = compilation_.context();
        const Term longer = attribute(context, kind_of(marked), {context.index(most)});
        std::ranges::replace(compilation_.requests, LoopRequest{loop.variable, marked},
                             LoopRequest{loop.variable, longer});
        loop.attributes = list(context, std::array{longer});
        return loop.term();
    }

private:
    static int64_t limit_of(Attribute kind) {
        return kind == Attribute::Vectorized ? max_lanes : max_unrolled;
    }

    Term with_count(const Loop& loop, Term pending) {
        const Attribute kind = kind_of(pending);
        const int64_t limit = limit_of(kind);
        const int64_t most = most_iterations(loop);
        if (most > limit)
            throw Error(
                compilation_.pipeline.schedule[pending_count(pending.operand().payload())].where,
                fmt::format("the loop '{}' is not known to have at most {} iterations",
                            loop.variable.name(), limit),
                "give a factor, as in vectorize(x, 8)");
        Context& context = compilation_.context();
        return attribute(context, kind, {context.index(std::max<int64_t>(most, 1))});
    }

    void require_no_threads(const Loop& loop) const {
        for (const Term inner : find_all(loop.body, Op::For)) {
            if (!Loop::of(inner).has(Attribute::Parallel)) continue;
            throw Error(compilation_.pipeline.location_of(loop.variable),
                        fmt::format("the vectorised loop '{}' cannot hold the parallel loop '{}'",
                                    loop.variable.name(), Loop::of(inner).variable.name()));
        }
    }

    // A stage's region may be in terms of that of its reader, and so on outwards.
    int64_t most_iterations(const Loop& loop) {
        Term extent = loop.range.extent();
        for (Term last; std::exchange(last, extent) != extent;)
            extent = compilation_.simplify(substitute(extent, regions_));
        const std::optional<int64_t> most = compilation_.oracle.upper_bound(extent, Tier::Facts);
        return most ? *most
                    : compilation_.oracle.upper_bound(extent, Tier::Solver).value_or(INT64_MAX);
    }

    Compilation& compilation_;
    TermMap<Term> regions_;
};

}  // namespace

Term with_lane_counts(Compilation& compilation, Term body) {
    LaneCounter counter(compilation, body);
    return compilation.rewrite(body, Op::For, [&](Term loop) { return counter.counted(loop); });
}

Term with_lanes_recounted(Compilation& compilation, Term body) {
    LaneCounter counter(compilation, body);
    return compilation.rewrite(body, Op::For, [&](Term loop) { return counter.recounted(loop); });
}

}  // namespace pleat
