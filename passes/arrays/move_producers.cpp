// Fusion that moves a producer into an inner body: the arms of a branch, or the place of a read.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/reason/bounds.h"
#include "passes/arrays/fusion.h"

namespace pleat {
namespace {

bool is_plain_map(Term item) {
    if (!binds_result_of(item, Op::Sweep) || binders_of(item).size() != 1) return false;
    const Sweep sweep = Sweep::of(item);
    return sweep.sinks.front().term.is(Op::Each) && !has_effect(item) &&
           std::ranges::none_of(sweep.items,
                                [](Term each) { return binds_result_of(each, Op::Running); });
}

Term mapped_value(const Sweep& map) {
    return Each::of(map.sinks.front().term).value;
}

// Whether the map only gathers the rows that one inner map makes.
bool is_nest(const Sweep& sweep) {
    return !sweep.items.empty() && is_plain_map(sweep.items.back()) &&
           binders_of(sweep.items.back()).front() == mapped_value(sweep) &&
           std::all_of(sweep.items.begin(), sweep.items.end() - 1, [](Term each) {
               return each.is(Op::Check) || binds_result_of(each, Op::Read);
           });
}

// Goes through the body backward, so that a producer is written out once, however long the chain
// of producers behind it.
class Puller {
public:
    Puller(const Fusion& fusion, const Body& body, const Graph& graph)
        : fusion_(fusion), compilation_(fusion.compilation), nodes_(graph.nodes) {
        TermMap<int> reads;
        TermSet otherwise_used;
        TermSet seen;
        const auto note = [&](Term term) {
            if (!term.reads_memory() || !seen.insert(term).second) return false;
            if (term.is(Op::Whole)) otherwise_used.insert(variable_of(term));
            if (const Term array = array_read_by(term)) reads[array]++;
            return true;
        };
        for (size_t n = 0; n < nodes_.size(); n++) {
            const Term item = nodes_[n].item;
            if (const Term array = array_read_by(item)) reads[array]++;
            if (item.is(Op::Define))
                otherwise_used.insert(nodes_[n].mentioned.variables.begin(),
                                      nodes_[n].mentioned.variables.end());
            post_order(item.is(Op::Bind) ? value_of(item) : item, note);
            for (const Term array : nodes_[n].mentioned.updated) updates_[array].push_back(n);
        }
        post_order(list(compilation_.context(), body.results), note);
        for (size_t n = 0; n < nodes_.size(); n++) {
            const Term item = nodes_[n].item;
            if (is_plain_map(item) && reads[subject_of(item)] == 1 &&
                !otherwise_used.contains(subject_of(item)))
                producers_[subject_of(item)] = n;
        }
    }

    std::optional<Body> run(const Body& body) {
        if (producers_.empty()) return std::nullopt;
        std::vector<Term> reversed;
        for (position_ = nodes_.size(); position_-- > 0;) {
            if (!pulled_.contains(nodes_[position_].item))
                rewrite({nodes_[position_].item}, reversed);
        }
        if (pulled_.empty()) return std::nullopt;
        return Body{{reversed.rbegin(), reversed.rend()}, body.results};
    }

private:
    struct Counter {
        Term variable;
        Range range;
    };

    void rewrite(std::vector<Term> items, std::vector<Term>& reversed) {
        while (!items.empty()) {
            const Term item = items.back();
            items.pop_back();
            if (!binds_result_of(item, Op::Read) || !pull(item, items))
                reversed.push_back(item.is(Op::Bind) ? with_value(item, entered(value_of(item)))
                                                     : item);
        }
    }

    // Operators are not entered: nothing says how often they are called.
    Term entered(Term value) {
        const auto inside = [&](Term term) {
            Body body = Body::of(term);
            note_inner(body.items);
            std::vector<Term> reversed;
            rewrite(body.items, reversed);
            body.items.assign(reversed.rbegin(), reversed.rend());
            return body.term(value.context());
        };
        if (const auto branch = Branch::match(value))
            return with_operands(value, std::array{branch->condition, inside(branch->then),
                                                   inside(branch->otherwise)});
        if (!value.is(Op::Sweep) && !value.is(Op::Repeat) && !value.is(Op::Accumulate))
            return value;
        const Term function = function_of(value);
        const Terms parameters = Lambda::of(function).parameters;
        const size_t outer = counters_.size();
        if (const std::optional<Range> range = counted_range(value))
            counters_.push_back({parameters.front(), *range});
        varying_.insert(parameters.begin(), parameters.end());
        const Term body = inside(body_of(function));
        counters_.resize(outer);
        return with_function(value, with_body(function, body));
    }

    void note_inner(Terms items) {
        for (const Term item : counters_.empty() ? Terms() : items)
            varying_.insert(binders_of(item).begin(), binders_of(item).end());
    }

    bool crosses_update(size_t producer) {
        return std::ranges::any_of(nodes_[producer].mentioned.variables, [&](Term variable) {
            const auto found = updates_.find(variable);
            if (found == updates_.end()) return false;
            const auto next = std::ranges::upper_bound(found->second, producer);
            return next != found->second.end() && *next <= position_;
        });
    }

    // Whether no two iterations of the loops around the read come to the same coordinates.
    bool is_injective(Terms coordinates) {
        Context& context = compilation_.context();
        const auto varying_in = [&](Term term) {
            std::vector<Term> variables = find_all(term, Op::Var);
            std::erase_if(variables, [&](Term each) { return !varying_.contains(each); });
            return variables;
        };
        const auto is_plain = [&](const Counter& counter) {
            return std::ranges::any_of(coordinates, [&](Term each) {
                const std::optional<Linear> linear = linear_in(each, counter.variable);
                return linear && linear->coefficient != 0 && varying_in(linear->rest).empty();
            });
        };
        if (std::ranges::all_of(counters_, is_plain)) return true;
        const Term point = list(context, coordinates);
        const auto is_counter = [&](Term each) {
            return std::ranges::count(counters_, each, &Counter::variable) > 0;
        };
        const std::vector<Term> used = varying_in(point);
        if (used.size() != counters_.size() || !std::ranges::all_of(used, is_counter)) return false;

        Term in_range = context.truth(true);
        for (const auto& [variable, range] : counters_)
            in_range = both(in_range, range.holds(variable));
        TermMap<Term> others;
        for (const Term each : varying_in(in_range))
            others[each] = context.variable(fmt::format("{}'", each.name()), each.type());
        Term meet = both(in_range, substitute(in_range, others));
        for (const Term each : coordinates) meet = both(meet, eq(each, substitute(each, others)));
        Term are_one = context.truth(true);
        for (const Counter& each : counters_)
            are_one = both(are_one, eq(each.variable, others.at(each.variable)));
        return static_cast<bool>(compilation_.oracle.prove(implies(meet, are_one)));
    }

    // Adds the producer's items, and then what the read stands for.
    bool pull(Term read, std::vector<Term>& items) {
        const auto found = producers_.find(array_read_by(read));
        if (found == producers_.end() || crosses_update(found->second)) return false;
        const Term producer = nodes_[found->second].item;
        Values coordinates = values_of(coordinates_of(value_of(read)));
        for (Term& each : coordinates) each = compilation_.simplify(each);
        std::vector nest{Sweep::of(producer)};
        while (!is_injective(Terms(coordinates).first(nest.size()))) {
            if (!is_nest(nest.back())) return false;
            nest.push_back(Sweep::of(nest.back().items.back()));
        }
        Body inside{{}, {mapped_value(nest.back())}};
        TermMap<Term> indices;
        for (const Sweep& each : nest) {
            indices.emplace(each.index, coordinates[indices.size()]);
            inside.items.insert(inside.items.end(), each.items.begin(),
                                each.items.end() - (&each == &nest.back() ? 0 : 1));
        }
        inside = Body::of(substitute(inside.term(read.context()), indices));
        note_inner(inside.items);
        items.insert(items.end(), inside.items.begin(), inside.items.end());
        items.push_back(with_value(
            read,
            element(inside.results.front(), values_of(Terms(coordinates).subspan(nest.size())))));
        pulled_.insert(producer);
        fusion_.remark(producer,
                       fmt::format("{} is fused into {}, which reads each element at most once",
                                   fusion_.labels.of_item(producer),
                                   fusion_.labels.of_item(nodes_[position_].item)));
        return true;
    }

    const Fusion& fusion_;
    Compilation& compilation_;
    const std::vector<Graph::Node>& nodes_;
    TermMap<size_t> producers_;
    TermMap<std::vector<size_t>> updates_;
    TermSet pulled_;
    size_t position_ = 0;
    std::vector<Counter> counters_;
    TermSet varying_;  // Whatever is bound inside a loop.
};

}  // namespace

std::optional<Body> pull_producers(const Fusion& fusion, const Body& body, const Graph& graph) {
    return Puller(fusion, body, graph).run(body);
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
