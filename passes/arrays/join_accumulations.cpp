// A sweep inside `accumulate` can be joined only with others in the same block, so those move in.
#include <fmt/format.h>

#include <algorithm>

#include "passes/arrays/fusion.h"

namespace pleat {
namespace {

// Each accumulation looks this far up and down its body.
constexpr size_t farthest_neighbour = 16;

// The arrays that the sweeps of an item, or of its block, go along.
TermSet swept_arrays(Term item) {
    TermSet arrays;
    if (binds_result_of(item, Op::Sweep)) {
        const Mentioned mentioned = mentioned_in(item, first_parameter(value_of(item)));
        arrays.insert(mentioned.indexed.begin(), mentioned.indexed.end());
    } else if (const auto accumulation = bound_to<Accumulate>(item)) {
        for (const Term inner : Function::of(accumulation->function).body.items)
            arrays.merge(swept_arrays(inner));
    }
    return arrays;
}

// Whether the neighbour can be the last item of the block, or if it comes earlier the first, and
// goes along an array that the block goes along or makes.
bool can_join(const Graph& graph, size_t block, size_t neighbour) {
    const Term item = graph.nodes[block].item;
    const Graph::Node& node = graph.nodes[neighbour];
    const Term sizes = list(item.context(), binders_of(node.item));
    const auto is_in_the_way = [&](const Edge& edge) {
        const size_t other = neighbour > block ? edge.from : edge.to;
        if (graph.nodes[other].item.is(Op::Emit)) return edge.kind == Dependence::Update;
        if (other != block) return (other > block) == (neighbour > block);
        // The accumulator's array is given before the block, and complete only after it.
        return edge.kind == Dependence::Update || edge.through == subject_of(item) ||
               uses(Accumulate::of(value_of(item)).array, edge.through) ||
               uses(neighbour > block ? sizes : Bind::of(item).binders.list, edge.through);
    };
    if (std::ranges::any_of(neighbour > block ? node.before : node.after, is_in_the_way))
        return false;
    TermSet own = swept_arrays(item);
    for (const Term each : binders_of(item)) own.insert(variable_of(each));
    return std::ranges::any_of(swept_arrays(node.item),
                               [&](Term each) { return own.contains(each); });
}

// The item's block also gives the results of the neighbour.
Term with_neighbour(Term item, Term neighbour, bool is_later) {
    Function block = Function::of(function_of(value_of(item)));
    Values binders = values_of(binders_of(item));
    std::vector<Term>& items = block.body.items;
    for (size_t i = 1; is_later && i < binders.size(); i++)
        items.push_back(binding(binders[i], std::exchange(block.body.results[i - 1], binders[i])));
    items.insert(is_later ? items.end() : items.begin(), neighbour);
    for (const Term each : binders_of(neighbour)) {
        binders.push_back(each);
        block.body.results.push_back(each);
    }
    return binding(binders, with_function(value_of(item), block.term(item.context())));
}

// A size that only the block knew could not be that of one of its results.
bool has_own_size(Term item) {
    const Terms binders = binders_of(item);
    return std::ranges::any_of(binders, [&](Term array) {
        return rank_of(array) > 0 && std::ranges::any_of(binders, [&](Term each) {
                   return rank_of(each) == 0 && uses(array, each);
               });
    });
}

}  // namespace

std::optional<Body> join_accumulations(const Fusion& fusion, const Body& body, const Graph& graph) {
    const std::vector<Term>& items = body.items;
    for (size_t block = 0; block < items.size(); block++) {
        if (!binds_result_of(items[block], Op::Accumulate)) continue;
        const size_t end = std::min(items.size(), block + farthest_neighbour + 1);
        for (size_t other = block - std::min(block, farthest_neighbour); other < end; other++) {
            if (other == block || !items[other].is(Op::Bind) || has_own_size(items[other]) ||
                !can_join(graph, block, other))
                continue;
            fusion.remark(items[other], fmt::format("{} is moved into the block of {}",
                                                    fusion.labels.of_item(items[other]),
                                                    fusion.labels.of_item(items[block])));
            Body result = body;
            result.items[block] = with_neighbour(items[block], items[other], other > block);
            // Outputs wait for the block, which now computes them.
            const auto at = [&](size_t n) {
                return result.items.begin() + static_cast<ptrdiff_t>(n);
            };
            if (other < block)
                std::stable_partition(at(other + 1), at(block + 1),
                                      [](Term each) { return !each.is(Op::Emit); });
            result.items.erase(at(other));
            return result;
        }
    }
    return std::nullopt;
}

}  // namespace pleat
