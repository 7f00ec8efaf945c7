// A filter into the sweep over what it keeps: that sweep runs over all the elements instead, and
// does nothing for those that are dropped.
#include <fmt/core.h>

#include <algorithm>

#include "passes/arrays/fusion.h"
#include "passes/arrays/operators.h"

namespace pleat {
namespace {

bool is_plain_filter(const Graph::Node& node) {
    if (!node.is_sweep || node.is_result || node.after.empty() || has_effect(node.item))
        return false;
    const Sweep sweep = Sweep::of(node.item);
    return sweep.sinks.size() == 1 && sweep.sinks[0].term.is(Op::Kept) &&
           std::ranges::all_of(node.after, [&](const Edge& edge) {
               return edge.to == node.after[0].to && edge.kind == Dependence::Finished;
           });
}

// Whether the sweep needs nothing of the filter but the kept element of each iteration.
bool only_reads_kept(const Sweep& consumer, const Sweep::Sink& kept) {
    Context& context = consumer.index.context();
    const auto is_kept_read = [&](Term item) {
        return binds_result_of(item, Op::Read) && item[1].arity() == 2 &&
               item[1][1] == consumer.index &&
               std::ranges::count(kept.binders, item[1][0], variable_of) > 0;
    };
    Values rest = consumer.items;
    std::erase_if(rest, is_kept_read);
    for (const Sweep::Sink& sink : consumer.sinks) rest.push_back(sink.term);
    const Term others = list(context, rest);
    return consumer.width == kept.binders.back() && !uses(others, consumer.index) &&
           std::ranges::none_of(kept.binders,
                                [&](Term each) { return uses(others, variable_of(each)); });
}

// The operands of a sink that differ between iterations, and values for them that have no effect.
struct Guarded {
    Values given;
    Values idle;
};

std::optional<Guarded> guarded(Compilation& compilation, Term sink) {
    const auto zeros = [](Terms values) {
        Values all;
        for (const Term each : values) all.push_back(each.context().constant({each.elem(), 0}));
        return all;
    };
    Guarded result;
    if (sink.is(Op::Kept)) {
        result = {values_of(sink.operands()), zeros(sink.operands())};
    } else if (sink.is(Op::Scattered)) {
        result = {{sink[1], sink[2]}, {like(sink[1], -1), zeros(sink.operands().last(1))[0]}};
    } else if (sink.is(Op::Binned) || (sink.is(Op::Total) && can_pad(compilation, sink))) {
        result = {values_of(sink[2].operands()), values_of(sink[1].operands())};
    }
    if (sink.is(Op::Binned)) {
        result.given.push_back(sink[4]);
        result.idle.push_back(like(sink[4], -1));
    }
    return result.given.empty() || std::ranges::any_of(result.given, rank_of)
               ? std::nullopt
               : std::optional(result);
}

Term with_values(Term sink, Terms values) {
    if (sink.is(Op::Kept)) return with_operands(sink, values);
    if (sink.is(Op::Scattered))
        return with_operands(sink, std::array{sink[0], values[0], values[1]});
    sink = with_operand(sink, 2, list(sink.context(), values.first(sink[2].arity())));
    return sink.is(Op::Binned) ? with_operand(sink, 4, values.back()) : sink;
}

// Null if the two cannot be joined.
Term joined(Compilation& compilation, Sweep filter, Sweep consumer) {
    Context& context = compilation.context();
    const Sweep::Sink kept = filter.sinks[0];
    if (!only_reads_kept(consumer, kept) || std::ranges::any_of(consumer.items, [](Term each) {
            return binds_result_of(each, Op::Running);
        }))
        return {};
    std::array arms{Body{consumer.items, {}}, Body{}};
    for (Term& item : arms[0].items) {
        const auto column = std::ranges::find(
            kept.binders, binds_result_of(item, Op::Read) ? item[1][0] : Term(), variable_of);
        if (column != kept.binders.end())
            item = with_operand(item, 1, kept.term[1 + (column - kept.binders.begin())]);
    }
    Values binders;
    for (Sweep::Sink& sink : consumer.sinks) {
        const std::optional<Guarded> values = guarded(compilation, sink.term);
        if (!values) return {};
        arms[0].results.insert(arms[0].results.end(), values->given.begin(), values->given.end());
        arms[1].results.insert(arms[1].results.end(), values->idle.begin(), values->idle.end());
        for (const Term each : values->given)
            binders.push_back(context.fresh("value", each.type()));
        sink.term = with_values(sink.term, Terms(binders).last(values->given.size()));
    }
    filter.items.push_back(binding(
        binders,
        array_op(Op::Branch, {kept.term[0], arms[0].term(context), arms[1].term(context)})));
    filter.sinks = consumer.sinks;
    return filter.item();
}

}  // namespace

std::optional<Body> fuse_filters(const Fusion& fusion, const Body& body, const Graph& graph) {
    Body result = body;
    for (size_t n = 0; n < graph.nodes.size(); n++) {
        const Graph::Node& node = graph.nodes[n];
        if (!is_plain_filter(node)) continue;
        // The filter's own `Bind` is left for `normalise` to drop.
        Term& consumer = result.items[node.after[0].to];
        const Term fused =
            result.items[n] == node.item && consumer == body.items[node.after[0].to]
                ? joined(fusion.compilation, Sweep::of(node.item), Sweep::of(consumer))
                : Term();
        if (!fused) continue;
        fusion.remark(node.item, fmt::format("{} is fused into {}, which skips what it drops",
                                             fusion.labels.of_item(node.item),
                                             fusion.labels.of_item(consumer)));
        consumer = fused;
    }
    return result.items == body.items ? std::nullopt : std::optional(result);
}

}  // namespace pleat
