// The terms for the branches, loops and sweeps of array expressions.
#include "core/elaborate/array_desugar.h"
#include "core/elaborate/array_library.h"
#include "core/syntax/forms.h"

namespace pleat {

// A result whose length only an arm knows leaves it padded. Those lengths are further results.
Values ArrayDesugarer::branch(NodeId node, Nodes children) {
    const auto written = BranchSyntax::of(children);
    ArrayLibrary library(out_, node);
    const Term condition = shared(written.condition).front();
    std::set<size_t> ragged;
    const auto arm = [&](Term holds, NodeId text, Values& lengths) {
        const FactScope facts(checks_.facts());
        checks_.facts().assume(holds);
        const size_t age = out_.age();
        const auto read = [&] {
            Values results = value(text);
            for (Term& each : results) {
                const Term length =
                    lengths.emplace_back(rank_of(each) > 0 ? length_of(each) : Term());
                const Term capacity = length ? out_.capacity_for(length, age) : Term();
                if (!capacity) continue;
                each = library.padded(each, capacity);
                ragged.insert(lengths.size() - 1);
            }
            return results;
        };
        return body(read, regular(text));
    };
    Values lengths;
    Values other_lengths;
    Body then = arm(condition, written.then, lengths);
    Body otherwise =
        children.size() > 2 ? arm(negation(condition), children.back(), other_lengths) : Body();
    for (const size_t i : ragged) {
        then.results.push_back(lengths[i]);
        otherwise.results.push_back(other_lengths[i]);
    }
    return trimmed(
        node, ragged,
        out_.results(node,
                     Branch{condition, then.term(context_), otherwise.term(context_)}.term()));
}

// The lengths of the ragged ones come last among the values.
Values ArrayDesugarer::trimmed(NodeId node, const std::set<size_t>& ragged, Values values) {
    for (auto i = ragged.rbegin(); i != ragged.rend(); ++i) {
        values[*i] = ArrayLibrary(out_, node).trimmed(values[*i], values.back());
        values.pop_back();
    }
    return values;
}

// Only the body shows which parts of the state a filter resizes, so it is read again once it has.
Values ArrayDesugarer::repeat(NodeId node, Nodes children) {
    const auto loop = RepeatSyntax::of(children);
    ArrayLibrary library(out_, node);
    const Values first = value(loop.first);
    const Subscript range = subscripts({&loop.range, 1}).front();
    std::set<size_t> ragged;
    Values capacities(first.size());
    const auto carried = [&](Values state) {
        for (const size_t i : ragged) {
            state.push_back(length_of(state[i]));
            checks_.fits(node, state.back(), capacities[i]);
            state[i] = library.padded(state[i], capacities[i]);
        }
        return state;
    };
    for (Values initial = first;; initial = carried(first)) {
        const size_t age = out_.age();
        const size_t known = ragged.size();
        Function step;
        step.body = body([&] {
            const Values counter = bind_parameters(loop.counter, {range.begin});
            const auto named =
                taken_apart(names_, loop.state, values_of(Terms(initial).first(first.size())));
            std::vector<Values> parameters;
            for (const auto& [word, model] : named)
                parameters.push_back(parameters_like(tree_.text(word), model));
            parameters.push_back(parameters_like("length", values_of(Terms(initial).last(known))));
            step.parameters = joined<Term>({counter, joined(parameters)});
            for (auto& [word, state] :
                 taken_apart(names_, loop.state, trimmed(node, ragged, joined(parameters))))
                locals_.bind(tree_.text(word), std::move(state));
            Values next = value(loop.body);
            for (size_t i = 0; i < first.size(); i++) {
                const Term most =
                    rank_of(next[i]) > 0 ? out_.capacity_for(length_of(next[i]), age) : Term();
                if (most && ragged.insert(i).second)
                    capacities[i] =
                        most == length_of(first[i]) ? most : max(most, length_of(first[i]));
            }
            if (ragged.size() > known) return next;
            next = carried(next);
            checks_.same_shapes(loop.body, initial, next);
            return next;
        });
        if (ragged.size() == known)
            return trimmed(
                node, ragged,
                out_.results(
                    node, Repeat{step.term(context_), initial, {range.begin, range.end}}.term()));
        if ((nodes_read_ += static_cast<uint32_t>(node) - tree_[node].first) > max_inlined_nodes)
            names_.fail(node, "loops whose state changes its length are nested too deep");
    }
}

// A loop for each counter from `depth` on. Only the value says what type their one state has.
Values ArrayDesugarer::reduction(const ReductionCall& written, size_t depth,
                                 const std::function<Term(Term model)>& start) {
    const ReductionCall::Counter& counter = written.counters[depth];
    const Range range{shared(counter.begin).front(), shared(counter.end).front()};
    Function step;
    step.body = body([&] {
        step.parameters = bind_parameters(counter.word, {range.begin});
        const auto state = [&](Term model) {
            return step.parameters.emplace_back(parameters_like("total", {model}).front());
        };
        if (depth + 1 < written.counters.size()) return reduction(written, depth + 1, state);
        const Term next = scalar(written.value);
        return Values{make(written.op, {state(next), next})};
    });
    const Term first = start(step.body.results.front());
    return out_.results(written.name, Repeat{step.term(context_), {first}, range}.term());
}

Values ArrayDesugarer::sweep(NodeId node, Nodes children) {
    const auto loop = SweepSyntax::of(children);
    const Term width = size(RangeSyntax::of(tree_, loop.range).end);
    Function step;
    step.body = body([&] {
        sweep_age_ = out_.age();
        step.parameters = bind_parameters(loop.counter, {width});
        return scope(loop.body, [&](NodeId last) {
            if (is_control(tree_.form(last))) return value(last);
            Values sinks;
            for (const NodeId each : tuple_parts(tree_, last)) sinks.push_back(sink(each));
            return sinks;
        });
    });
    return out_.bound(node, SweepOp{step.term(context_), width}.term());
}

Term ArrayDesugarer::invariant(NodeId node, Term term) {
    if (out_.mentions_younger(term, sweep_age_.value_or(0)))
        names_.fail(node, "this must be the same throughout the sweep",
                    "compute it before the sweep");
    return term;
}

Term ArrayDesugarer::sink(NodeId node) {
    const Op op = sink_called_by(tree_, node)->op;
    const std::vector<NodeId> children = tree_.children(node);
    const Nodes arguments = Nodes(children).subspan(1);
    const Values values = value(arguments.back());
    if (op == Op::Each || op == Op::Kept) {
        checks_.regular(arguments.back(), values, sweep_age_.value_or(0));
        return op == Op::Each ? array_op(op, values) : over(op, scalar(arguments.front()), values);
    }
    if (op == Op::Scattered) {
        const auto [target, index, written] = leading<3>(arguments);
        const Values array = shared(target);
        checks_.same_shapes(written, rows(array), values);
        return array_op(op, {invariant(target, array.front()), scalar(index), values.front()});
    }
    Values operands = combiner(arguments, values, values);
    invariant(node, list(context_, Terms(operands).first(2)));
    if (op == Op::Binned) {
        const auto [combine, neutral, bins, index] = leading<4>(arguments);
        operands.insert(operands.end(), {invariant(bins, size(bins)), scalar(index)});
    }
    return array_op(op, operands);
}

}  // namespace pleat
