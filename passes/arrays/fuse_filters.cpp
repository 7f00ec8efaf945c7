// A filter into the sweep over what it keeps: that sweep runs over all the elements instead, and
// does nothing for those that are dropped.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "passes/arrays/fusion.h"
#include "passes/arrays/operators.h"

namespace pleat {
namespace {

bool is_plain_filter(Term item) {
    if (!binds_result_of(item, Op::Sweep) || has_effect(item)) return false;
    const Sweep sweep = Sweep::of(item);
    return sweep.sinks.size() == 1 && sweep.sinks.front().term.is(Op::Kept);
}

// The items that use a filter's results.
struct Users {
    std::set<size_t> of_elements;
    std::set<size_t> of_count_alone;
};

// Empty if the elements must be stored, or the filter must stay ahead of an update.
std::optional<Users> users_of(const Graph::Node& filter, const Body& body) {
    const Terms binders = binders_of(filter.item);
    const Term results = list(filter.item.context(), body.results);
    for (const Term array : binders.first(binders.size() - 1)) {
        if (uses(results, variable_of(array))) return std::nullopt;
    }
    Users users;
    for (const Edge& edge : filter.after) {
        if (edge.through != binders.back() && edge.kind != Dependence::Finished)
            return std::nullopt;
        (edge.through == binders.back() ? users.of_count_alone : users.of_elements).insert(edge.to);
    }
    for (const size_t each : users.of_elements) users.of_count_alone.erase(each);
    return users.of_elements.size() > 1 ? std::nullopt : std::optional(users);
}

// The sweep with one more result, and after it the filter's count. Unless that is used, both go.
std::vector<Term> with_count(Sweep sweep, const Sweep::Sink& kept) {
    const Term count = kept.binders.back();
    const Term total = count.context().fresh(count.name(), Elem::I64);
    sweep.sinks.push_back({array_op(Op::Total, counting(Kept::of(kept.term).condition)), {total}});
    return {sweep.item(), binding(count, as_count(cast(Elem::Index, total), sweep.width))};
}

// Whether the sweep needs nothing of the filter but the kept element of each iteration.
bool only_reads_kept(const Sweep& consumer, const Sweep::Sink& kept) {
    Context& context = consumer.index.context();
    const auto is_kept_read = [&](Term item) {
        const std::optional<Read> access = bound_to<Read>(item);
        return access && std::ranges::equal(access->coordinates, std::array{consumer.index}) &&
               std::ranges::count(kept.binders, access->array, variable_of) > 0;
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

std::optional<Guarded> guarded_operands(Compilation& compilation, Term sink) {
    const auto zeros = [](Terms values) {
        Values all;
        for (const Term each : values) all.push_back(each.context().constant({each.elem(), 0}));
        return all;
    };
    Guarded result;
    if (sink.is(Op::Kept)) {
        result = {values_of(sink.operands()), zeros(sink.operands())};
    } else if (const auto write = Scattered::match(sink)) {
        result = {{write->index, write->value},
                  {like(write->index, -1), zeros({&write->value, 1}).front()}};
    } else if (sink.is(Op::Binned) || (sink.is(Op::Total) && can_pad(compilation, sink))) {
        result = {Reduction::of(sink).values, Reduction::of(sink).neutral};
    }
    if (const auto table = Binned::match(sink)) {
        result.given.push_back(table->index);
        result.idle.push_back(like(table->index, -1));
    }
    return result.given.empty() || std::ranges::any_of(result.given, rank_of)
               ? std::nullopt
               : std::optional(result);
}

Term with_values(Term sink, Terms values) {
    if (sink.is(Op::Kept)) return with_operands(sink, values);
    if (sink.is(Op::Scattered))
        return Scattered{Scattered::of(sink).array, values.front(), values.back()}.term();
    Reduction fold = Reduction::of(sink);
    fold.values = values.first(fold.values.size());
    if (fold.index) fold.index = values.back();
    return fold.term();
}

// Where the joined sweep can stand: after all that either part needs, and before all that need it.
std::optional<size_t> meeting_place(const Graph& graph, size_t filter, const Users& users) {
    const size_t reader = *users.of_elements.begin();
    if (users.of_count_alone.empty() || *users.of_count_alone.begin() > reader) return reader;
    const auto is_in_between = [&](const Edge& edge) { return edge.from > filter; };
    return std::ranges::any_of(graph.nodes[reader].before, is_in_between) ? std::nullopt
                                                                          : std::optional(filter);
}

// Empty if the two cannot be joined.
std::optional<Sweep> joined(Compilation& compilation, Sweep filter, Sweep consumer) {
    Context& context = compilation.context();
    const Sweep::Sink kept = filter.sinks.front();
    if (!only_reads_kept(consumer, kept) || std::ranges::any_of(consumer.items, [](Term each) {
            return binds_result_of(each, Op::Running);
        }))
        return {};
    const auto [condition, columns] = Kept::of(kept.term);
    Body then{consumer.items, {}};
    Body otherwise;
    for (Term& item : then.items) {
        const auto column = std::ranges::find(kept.binders, array_read_by(item), variable_of);
        if (column != kept.binders.end())
            item = with_value(item, columns[column - kept.binders.begin()]);
    }
    Values binders;
    for (Sweep::Sink& sink : consumer.sinks) {
        const std::optional<Guarded> values = guarded_operands(compilation, sink.term);
        if (!values) return {};
        then.results.insert(then.results.end(), values->given.begin(), values->given.end());
        otherwise.results.insert(otherwise.results.end(), values->idle.begin(), values->idle.end());
        for (const Term each : values->given)
            binders.push_back(context.fresh("value", each.type()));
        sink.term = with_values(sink.term, Terms(binders).last(values->given.size()));
    }
    filter.items.push_back(
        binding(binders, Branch{condition, then.term(context), otherwise.term(context)}.term()));
    filter.sinks = consumer.sinks;
    return filter;
}

}  // namespace

std::optional<Body> fuse_filters(const Fusion& fusion, const Body& body, const Graph& graph) {
    std::map<size_t, std::vector<Term>> replaced;
    for (size_t n = 0; n < graph.nodes.size(); n++) {
        const Graph::Node& node = graph.nodes[n];
        const std::optional<Users> users = is_plain_filter(node.item) && !replaced.contains(n)
                                               ? users_of(node, body)
                                               : std::nullopt;
        if (!users) continue;
        const Sweep filter = Sweep::of(node.item);
        if (users->of_elements.empty()) {
            fusion.remark(node.item, fusion.labels.of_item(node.item) + " is only counted");
            replaced[n] =
                with_count({filter.index, filter.width, filter.items, {}}, filter.sinks.front());
            continue;
        }
        const size_t reader = *users->of_elements.begin();
        const Term consumer = graph.nodes[reader].item;
        const std::optional<size_t> place = meeting_place(graph, n, *users);
        const std::optional<Sweep> fused =
            place && !replaced.contains(reader)
                ? joined(fusion.compilation, filter, Sweep::of(consumer))
                : std::nullopt;
        if (!fused) continue;
        // A sweep that moves up does so alone, since what it needs might be moving down.
        if (place == n && !replaced.empty()) break;
        fusion.remark(node.item, fmt::format("{} is fused into {}, which skips what it drops",
                                             fusion.labels.of_item(node.item),
                                             fusion.labels.of_item(consumer)));
        replaced[n] = replaced[reader] = {};
        replaced[*place] = with_count(*fused, filter.sinks.front());
        if (place == n) break;
    }
    if (replaced.empty()) return std::nullopt;
    Body result{{}, body.results};
    for (size_t n = 0; n < body.items.size(); n++)
        std::ranges::copy(replaced.contains(n) ? replaced.at(n) : Values{body.items[n]},
                          std::back_inserter(result.items));
    return result;
}

}  // namespace pleat
