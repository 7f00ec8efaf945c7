// Fuses every body until no step finds work. That ends: a step leaves fewer filters, sweeps or
// stored results, or moves a sweep out of a loop or into a branch or an accumulation, and none
// undoes that.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "passes/arrays/fusion.h"
#include "passes/passes.h"

namespace pleat {
namespace {

bool has_result_of(const Body& body, Op op) {
    return std::ranges::any_of(body.items, [op](Term item) { return binds_result_of(item, op); });
}

Body map_inner_bodies(Compilation& compilation, Body body,
                      const std::function<Body(const Body&)>& change) {
    const FactScope facts(compilation.facts());
    for (Term& item : body.items) {
        if (item.is(Op::Check)) compilation.facts().assume(Check::of(item).condition);
        item = map_bodies(compilation, item, change);
    }
    for (Term& result : body.results) result = map_bodies(compilation, result, change);
    return body;
}

// Side by side comes last, since it is harder to move one result of several into a reader.
Body after_one_step(const Fusion& fusion, const Body& body) {
    if (std::optional<Body> hoisted = hoist_invariants(fusion, body)) return *hoisted;
    const std::optional<Graph> graph =
        has_result_of(body, Op::Sweep)
            ? std::optional<Graph>(std::in_place, fusion.compilation, body)
            : std::nullopt;
    for (const auto step : {fuse_vertically, fuse_filters, sink_into_branches, pull_producers,
                            pull_rows, pull_into_copies, interchange_scans}) {
        if (std::optional<Body> fused = graph ? step(fusion, body, *graph) : std::nullopt)
            return *fused;
    }
    Body deeper = map_inner_bodies(
        fusion.compilation, body, [&](const Body& inner) { return after_one_step(fusion, inner); });
    if (deeper.items != body.items || deeper.results != body.results) return deeper;
    if (std::optional<Body> fused = graph ? fuse_horizontally(fusion, body, *graph) : std::nullopt)
        return *fused;
    if (!has_result_of(body, Op::Accumulate)) return body;
    return join_accumulations(fusion, body, Graph(fusion.compilation, body)).value_or(body);
}

void fuse_all(Compilation& compilation, UsersOperators operators) {
    for (Term before; before != compilation.pipeline.body;) {
        normalise(compilation, operators);
        before = compilation.pipeline.body;
        const Fusion fusion{compilation, Labels(compilation.pipeline)};
        compilation.pipeline.body = block(
            compilation.context(), after_one_step(fusion, top_level(compilation.pipeline)).items);
    }
}

std::string_view why_not_pulled(const Graph& graph, const Edge& edge) {
    const Graph::Node& producer = graph.nodes[edge.from];
    if (graph.is_updated_between(edge.from, edge.to))
        return "an array that the producer reads is updated in between";
    if (!is_plain_map(producer.item)) return "the producer is more than a map";
    const bool has_other_users =
        producer.is_result || std::ranges::any_of(producer.after, [&](const Edge& other) {
            return other.to != edge.to && other.kind != Dependence::Update;
        });
    return has_other_users ? "the producer's work is needed elsewhere too"
                           : "it is not known to read each element only once";
}

std::string obstacle(const Fusion& fusion, const Graph& graph, const Edge& edge) {
    const std::string_view name = fusion.labels.of(edge.through);
    const Graph::Node& user = graph.nodes[edge.to];
    switch (edge.kind) {
    case Dependence::Finished:
        return fmt::format("it needs '{}', which is complete only when its producer has finished",
                           name);
    case Dependence::Indexed:
        if (std::ranges::count(user.mentioned.updated, edge.through) > 0)
            return fmt::format("it updates '{}'", name);
        return fmt::format("it reads '{}' at other places than its own index, and {}", name,
                           why_not_pulled(graph, edge));
    case Dependence::OtherWidth: return "their widths are not known to be equal";
    case Dependence::Update:
        return binders_of(user.item).empty()
                   ? fmt::format("the order of the writes to '{}' matters", name)
                   : fmt::format("it updates '{}', which the other reads", name);
    case Dependence::Elementwise: break;
    default:
        return user.item.is(Op::Define) ? "it is a stage"
                                        : "it is no operation over the same range";
    }
    const bool crosses_update =
        std::ranges::count(graph.nodes[edge.from].after, Dependence::Update, &Edge::kind) > 0;
    return crosses_update ? "an array that the producer reads is updated in between"
                          : "it also waits for a third operation, which would make a cycle";
}

Body explained(const Fusion& fusion, const Body& body) {
    if (has_result_of(body, Op::Sweep)) {
        const Graph graph(fusion.compilation, body);
        for (const Graph::Node& node : graph.nodes) {
            std::set<size_t> users;
            for (const Edge& edge : node.is_sweep ? node.after : std::vector<Edge>()) {
                const Term user = graph.nodes[edge.to].item;
                const bool is_scalar_use =
                    edge.kind == Dependence::Unswept && rank_of(edge.through) == 0;
                if (user.is(Op::Emit) || is_scalar_use || !users.insert(edge.to).second) continue;
                fusion.remark(
                    node.item,
                    fmt::format("{} is not fused into {}: {}", fusion.labels.of_item(node.item),
                                fusion.labels.of_item(user), obstacle(fusion, graph, edge)));
            }
        }
    }
    return map_inner_bodies(fusion.compilation, body,
                            [&](const Body& inner) { return explained(fusion, inner); });
}

}  // namespace

void fuse(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    if (!has_array_code(pipeline)) return;
    const FactScope facts(compilation.facts());
    for (const Parameter& input : pipeline.inputs) {
        for (const Term size : input.shape) compilation.facts().assume(0 <= size);
    }
    // A user's operator is handed its function fused, and what it makes of that is fused in turn.
    fuse_all(compilation, UsersOperators::Keep);
    if (!find_all(pipeline.body, Op::Higher).empty()) fuse_all(compilation, UsersOperators::Expand);
    explained({compilation, Labels(pipeline)}, top_level(pipeline));
}

}  // namespace pleat
