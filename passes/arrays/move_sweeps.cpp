// Moves a sweep to where it runs less often: into the arms of a branch, or out of a loop.
#include <fmt/format.h>

#include <algorithm>

#include "passes/arrays/fusion.h"

namespace pleat {
namespace {

// Arrays stay where they are, to be fused into what reads them.
bool is_worth_hoisting(Term item) {
    return !binders_of(item).empty() && !binds_result_of(item, Op::Read) &&
           !binds_result_of(item, Op::Running) && std::ranges::none_of(binders_of(item), rank_of) &&
           !find_all(item, Op::Lambda).empty();
}

// The item as the first iteration of the loop would compute it, after the checks that it may rely
// on. `before` are the items ahead of it.
Term in_first_iteration(Term loop, Range range, std::vector<Term> before, Term item) {
    Context& context = loop.context();
    const Terms parameters = names_made_by(function_of(loop));
    Values first{range.begin};
    if (const auto repeat = Repeat::match(loop))
        first.insert(first.end(), repeat->initial.begin(), repeat->initial.end());
    for (size_t i = 0; i < first.size(); i++)
        before.insert(before.begin(), binding(parameters[i], first[i]));
    before.push_back(item);
    const Body needed = without_unused(context, {before, values_of(binders_of(item))});
    const auto inner = bound_to<SweepOp>(item);
    if (needed.items.size() == 1 && inner && range == Range{context.index(0), inner->width})
        return item;
    return binding(needed.results, guarded(range.begin < range.end, needed));
}

// Takes the first invariant operation out of the loop, and adds it to `outer`.
Term without_invariant(const Fusion& fusion, Term loop_item, Range range,
                       std::vector<Term>& outer) {
    const Term loop = value_of(loop_item);
    Function step = Function::of(function_of(loop));
    std::vector<Term>& items = step.body.items;
    if (std::ranges::none_of(items, is_worth_hoisting)) return loop_item;
    TermSet varying;
    for (const Term each : step.parameters) varying.insert(variable_of(each));
    std::vector<Term> before;
    bool is_ordered = false;  // Some item so far has no meaning outside the loop.
    for (auto item = items.begin(); item != items.end(); ++item) {
        const bool is_tied = has_effect(*item) || binds_result_of(*item, Op::Running);
        const bool varies =
            is_tied || std::ranges::any_of(find_all(*item, Op::Var),
                                           [&](Term each) { return varying.contains(each); });
        if (!varies && is_worth_hoisting(*item)) {
            outer.push_back(in_first_iteration(loop, range, before, *item));
            fusion.remark(
                *item, fmt::format("{} is computed once, ahead of {}", fusion.labels.of_item(*item),
                                   fusion.labels.of_item(loop_item)));
            items.erase(item);
            return with_value(loop_item, with_function(loop, step.term(loop.context())));
        }
        if (is_ordered && varies && item->is(Op::Check)) break;
        is_ordered |= is_tied;
        if (!is_tied) before.push_back(*item);
        for (const Term binder : varies ? binders_of(*item) : Terms())
            varying.insert(variable_of(binder));
    }
    return loop_item;
}

}  // namespace

std::optional<Body> hoist_invariants(const Fusion& fusion, const Body& body) {
    Body result{{}, body.results};
    for (Term item : body.items) {
        if (const auto range = item.is(Op::Bind) ? counted_range(value_of(item)) : std::nullopt)
            item = without_invariant(fusion, item, *range, result.items);
        result.items.push_back(item);
    }
    return result.items.size() == body.items.size() ? std::nullopt : std::optional(result);
}

std::optional<Body> sink_into_branches(const Fusion& fusion, const Body& body, const Graph& graph) {
    const std::vector<Graph::Node>& nodes = graph.nodes;
    // The branch in which each item ends up, or the item itself.
    std::vector<size_t> homes(nodes.size());
    std::vector<std::vector<Term>> sunk(nodes.size());
    for (size_t n = nodes.size(); n-- > 0;) {
        const Graph::Node& node = nodes[n];
        homes[n] = n;
        if (!node.is_sweep || node.is_result || node.after.empty() || has_effect(node.item))
            continue;
        const size_t home = homes[node.after.front().to];
        const Term branch = nodes[home].item;
        const auto stays_inside = [&](const Edge& edge) {
            return homes[edge.to] == home && !uses(Bind::of(branch).binders.list, edge.through) &&
                   !uses(Branch::of(value_of(branch)).condition, edge.through);
        };
        if (!binds_result_of(branch, Op::Branch) || !std::ranges::all_of(node.after, stays_inside))
            continue;
        homes[n] = home;
        sunk[home].push_back(node.item);
        fusion.remark(node.item,
                      fmt::format("{} is moved into the branches of {}",
                                  fusion.labels.of_item(node.item), fusion.labels.of_item(branch)));
    }
    Body result{{}, body.results};
    for (size_t n = 0; n < nodes.size(); n++) {
        const auto after_sunk = [&](Term term) {
            Body arm = Body::of(term);
            arm.items.insert(arm.items.begin(), sunk[n].rbegin(), sunk[n].rend());
            return arm.term(term.context());
        };
        Term item = nodes[n].item;
        if (!sunk[n].empty()) {
            const auto [condition, then, otherwise] = Branch::of(value_of(item));
            item =
                with_value(item, Branch{condition, after_sunk(then), after_sunk(otherwise)}.term());
        }
        if (homes[n] == n) result.items.push_back(item);
    }
    return result.items.size() == nodes.size() ? std::nullopt : std::optional(result);
}

}  // namespace pleat
