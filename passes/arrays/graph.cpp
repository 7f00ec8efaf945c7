#include "passes/arrays/graph.h"

#include <algorithm>

namespace pleat {
namespace {

// How many other widths a sweep's is put to the oracle against. More would be quadratic.
constexpr size_t most_compared_widths = 8;

// Whether a read or a row is of a named array, with the index as its first coordinate.
bool is_selected_by(Term access, Term index) {
    if (const auto row = At::match(access))
        return row->array.is(Op::Whole) && row->dimension.is_constant(0) && row->index == index;
    return !coordinates_of(access).empty() && coordinates_of(access).front() == index;
}

Term width_of(const Graph::Node& sweep) {
    return SweepOp::of(value_of(sweep.item)).width;
}

}  // namespace

Mentioned mentioned_in(Term term, Term index) {
    Mentioned found;
    TermSet seen;
    TermSet listed;
    const auto mention = [&](Term variable) {
        if (listed.insert(variable).second) found.variables.push_back(variable);
    };
    for (std::vector<Term> open{term}; !open.empty();) {
        const Term next = open.back();
        open.pop_back();
        if (!seen.insert(next).second) continue;
        Terms operands = next.operands();
        if (next.is(Op::Var)) {
            mention(next);
            found.elsewhere.insert(next);
        }
        for (const Term each : updated_by(next)) {
            if (each.is(Op::Whole)) found.updated.push_back(variable_of(each));
        }
        const Term array =
            index && (next.is(Op::Read) || next.is(Op::At)) ? array_of(next) : Term();
        found.counts |= !array && !next.is(Op::List) && std::ranges::count(operands, index) > 0;
        if (array && array_under(array) && uses(next, index))
            found.indexed.push_back(array_under(array));
        if (array && is_selected_by(next, index)) {
            mention(variable_of(array));
            if (array.is(Op::Whole))
                std::ranges::copy(Whole::of(array).sizes, std::back_inserter(open));
            operands = operands.subspan(1);
        }
        open.insert(open.end(), operands.rbegin(), operands.rend());
    }
    return found;
}

Graph::Graph(Compilation& compilation, const Body& body) : compilation_(compilation) {
    const FactScope facts(compilation.facts());
    nodes.reserve(body.items.size());
    for (const Term write : find_all(list(compilation.context(), body.items), Op::PutInto))
        overwritten_.insert(variable_of(array_of(write)));
    for (const Term item : body.items) add(item);
    for (const Term variable : find_all(list(compilation.context(), body.results), Op::Var)) {
        if (sources_.contains(variable)) nodes[sources_.at(variable).node].is_result = true;
    }
}

bool Graph::is_updated_between(size_t node, size_t other) const {
    return std::ranges::any_of(nodes[node].mentioned.variables, [&](Term variable) {
        const auto found = updates_.find(variable);
        if (found == updates_.end()) return false;
        const auto next = std::ranges::upper_bound(found->second, node);
        return next != found->second.end() && *next <= other;
    });
}

void Graph::link(size_t from, Dependence kind, Term through) {
    const Edge edge{from, nodes.size() - 1, kind, through};
    nodes[from].after.push_back(edge);
    nodes.back().before.push_back(edge);
}

size_t Graph::width_class(const Node& node) {
    const Term width = width_of(node);
    if (widths_.contains(width)) return widths_.at(width);
    size_t number = nodes.size();
    size_t compared = 0;
    const auto compare = [&](size_t other) {
        if (number != nodes.size() || !nodes[other].is_sweep || compared++ >= most_compared_widths)
            return;
        const Term difference = compilation_.simplify(width - width_of(nodes[other]));
        if (difference.is(Op::Const)
                ? difference.is_constant(0)
                : static_cast<bool>(compilation_.oracle.prove(eq(difference, 0))))
            number = nodes[other].width;
    };
    for (const Term array : node.mentioned.indexed) {
        if (sources_.contains(array)) compare(sources_.at(array).node);
        const std::vector<size_t>& siblings = sweeps_over_[array];
        for (size_t i = siblings.size(); i-- > 0 && compared < most_compared_widths;)
            compare(siblings[i]);
    }
    return widths_[width] = number;
}

void Graph::add(Term item) {
    const size_t own = nodes.size();
    Node& node = nodes.emplace_back();
    node.item = item;
    node.is_sweep = binds_result_of(item, Op::Sweep);
    node.mentioned = mentioned_in(item, node.is_sweep ? first_parameter(value_of(item)) : Term());
    if (node.is_sweep) node.width = width_class(node);
    for (const Term array : node.mentioned.indexed) sweeps_over_[array].push_back(own);

    for (const Term variable : node.mentioned.variables) {
        const auto source = sources_.find(variable);
        if (source == sources_.end()) continue;
        const Node& producer = nodes[source->second.node];
        link(source->second.node,
             !producer.is_sweep || !node.is_sweep          ? Dependence::Unswept
             : !source->second.is_mapped                   ? Dependence::Finished
             : node.mentioned.elsewhere.contains(variable) ? Dependence::Indexed
             : producer.width != node.width                ? Dependence::OtherWidth
                                                           : Dependence::Elementwise,
             variable);
    }
    for (const Term variable : node.mentioned.variables) {
        if (overwritten_.contains(variable)) node.mentioned.updated.push_back(variable);
    }
    // Readers stay before an update, so that it can reuse the array.
    for (const Term array : node.mentioned.updated) {
        updates_[array].push_back(own);
        for (const size_t reader : std::exchange(readers_[array], {}))
            link(reader, Dependence::Update, array);
    }
    for (const Term variable : node.mentioned.variables) {
        if (rank_of(variable) > 0) readers_[variable].push_back(own);
    }
    if (last_check_) link(*last_check_, Dependence::Check, {});
    if (item.is(Op::Check)) {
        last_check_ = own;
        compilation_.facts().assume(Check::of(item).condition);
    }

    if (item.is(Op::Define)) sources_[array_of(item)] = {own, false};
    for (const Term binder : binders_of(item)) sources_[variable_of(binder)] = {own, false};
    for (const Sweep::Sink& sink :
         node.is_sweep ? Sweep::of(item).sinks : std::vector<Sweep::Sink>()) {
        if (sink.term.is(Op::Each)) sources_[variable_of(sink.binders.front())].is_mapped = true;
    }
}

Labels::Labels(Labels known, const Body& body) : outputs_(std::move(known.outputs_)) {
    for (const Term item : body.items) {
        const auto [output, parts] = EmitOp::match(item).value_or(EmitOp());
        for (const Term part : parts) outputs_.try_emplace(variable_of(part), output);
    }
}

std::string_view Labels::of(Term variable) const {
    const auto output = outputs_.find(variable);
    return (output == outputs_.end() ? variable : output->second).name();
}

std::string Labels::of_item(Term item) const {
    if (item.is(Op::Define) || item.is(Op::Emit))
        return "'" +
               std::string((item.is(Op::Emit) ? EmitOp::of(item).output : array_of(item)).name()) +
               "'";
    if (item.is(Op::Check)) return "a check";
    if (binders_of(item).empty()) return "a write to an accumulator";
    return "'" + std::string(of(subject_of(item))) + "'";
}

}  // namespace pleat
