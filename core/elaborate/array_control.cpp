// The ArrayReader's branches, loops and sweeps.
#include <utility>

#include "core/elaborate/array_reader.h"

namespace pleat {

ArrayReader::Value ArrayReader::branch(NodeId node, Children children) {
    if (names_.in_pattern()) names_.fail(node, "a rule about arrays cannot hold an if");
    const Term condition = shared(children[0], {{scalar(children[0], Elem::Bool), {}}})[0].term;
    const auto arm = [&](size_t number) {
        const FactScope facts(oracle_.facts());
        if (!is_trial_) oracle_.facts().assume(number == 1 ? condition : negation(condition));
        return closure(
            {}, [&] { return number < children.size() ? value(children[number]) : Value(); },
            regular(children[std::min(number, children.size() - 1)]));
    };
    const Closure then = arm(1);
    const Closure otherwise = arm(2);
    if (children.size() == 2 && !then.results.empty())
        names_.fail(node, "an if that has a value needs an else");
    require_same_kind(children.back(), then.results, otherwise.results);
    return results(node, array_op(Op::Branch, {condition, then.term[1], otherwise.term[1]}),
                   then.results);
}

ArrayReader::Value ArrayReader::repeat(NodeId node, Children children) {
    if (names_.in_pattern()) names_.fail(node, "a rule about arrays cannot hold a loop");
    const Value first = value(children[1]);
    const Subscript range = subscripts(children.subspan(3, 1))[0];
    const std::vector<NodeId> words = words_of(children[0]);
    const Value counter =
        parameters_like(tree_.text(children[2]), settled(std::array{context_.index(0)}));
    std::vector<Value> state = taken_apart(children[0], first);
    for (size_t i = 0; i < words.size(); i++)
        state[i] = parameters_like(tree_.text(words[i]), state[i]);
    const auto read = [&] {
        bind(children[2], {counter});
        for (size_t i = 0; i < words.size(); i++) bind(words[i], {state[i]});
        return value(children[4]);
    };
    const Closure step = closure(joined({counter, joined(state)}), read, alike(children[4], first));
    return results(
        node,
        array_op(Op::Repeat, {step.term, list(context_, terms_of(first)), range.begin, range.end}),
        first);
}

ArrayReader::Value ArrayReader::sweep(NodeId node, Children children) {
    if (names_.in_pattern()) names_.fail(node, "rules apply before there are sweeps");
    const std::vector<NodeId> ends = tree_.children(children[1]);
    if (tree_.text(ends[0]) != "0") names_.fail(ends[0], "a sweep starts at 0");
    const Term width = size(ends[1]);
    const size_t start = born_.size();
    const Value index = parameters_like(tree_.text(children[0]), settled(std::array{width}));
    Value like;
    const auto sinks = [&](NodeId last) {
        Value all;
        // An operation that only adds into an accumulator may come last.
        if (tree_.form(last) >= Form::Branch && value(last).empty()) return all;
        for (const NodeId each :
             tree_.form(last) == Form::Tuple ? tree_.children(last) : std::vector{last})
            all.push_back({sink(each, like), {}});
        return all;
    };
    const auto read = [&] {
        sweep_start_ = start;
        bind(children[0], {index});
        return scope(children[2], sinks);
    };
    const Term operation = array_op(Op::Sweep, {closure(index, read, nullptr).term, width});
    return bound(node, operation, like);
}

Term ArrayReader::invariant(NodeId node, Term term) {
    if (mentions_inner(term, sweep_start_.value_or(0)))
        names_.fail(node, "this must be the same throughout the sweep",
                    "compute it before the sweep");
    return term;
}

ArrayReader::Value ArrayReader::running(NodeId node, Op op, Children arguments) {
    if (!sweep_start_) names_.fail(node, "running belongs directly in a sweep", "use scan");
    const Value values = value(arguments[2]);
    Values operands = combiner(arguments[0], arguments[1], values);
    invariant(node, list(context_, operands));
    operands.push_back(list(context_, terms_of(values)));
    return bound(node, array_op(op, operands), values);
}

Term ArrayReader::sink(NodeId node, Value& like) {
    constexpr std::array kinds{std::pair{Op::Each, 1}, std::pair{Op::Kept, 2},
                               std::pair{Op::Total, 3}, std::pair{Op::Scattered, 3},
                               std::pair{Op::Binned, 5}};
    const std::vector<NodeId> children = tree_.children(node);
    const auto* kind = std::ranges::find_if(kinds, [&](const auto& each) {
        return tree_.form(node) == Form::Call &&
               tree_.text(children[0]) == info(each.first).spelling &&
               std::ssize(children) == each.second + 1;
    });
    if (kind == kinds.end())
        names_.fail(node, "expected a result of a sweep",
                    "those are each(v), kept(condition, v), total(f, neutral, v), scattered(array, "
                    "i, v) and binned(f, neutral, bins, i, v)");
    const Op op = kind->first;
    const Value values = value(children.back());
    if (values.empty() || (values.size() > 1 && (op == Op::Each || op == Op::Scattered)))
        names_.fail(children.back(), "expected one value here");
    like = joined({like, values});
    Values operands = terms_of(values);
    if (op == Op::Each || op == Op::Kept)
        regular(children.back())(values, sweep_start_.value_or(0));
    if (op == Op::Kept) operands.insert(operands.begin(), scalar(children[1], Elem::Bool));
    if (op == Op::Scattered) {
        const Value array = shared(children[1], arrays(children[1]));
        require_alike(children[3], rows(array), values);
        operands = {invariant(children[1], array[0].term), scalar(children[2], Elem::Index),
                    values[0].term};
    }
    if (op == Op::Total || op == Op::Binned) {
        operands = combiner(children[1], children[2], values);
        invariant(node, list(context_, operands));
        operands.push_back(list(context_, terms_of(values)));
    }
    if (op == Op::Binned) {
        const Term bins = invariant(children[3], size(children[3]));
        operands.insert(operands.end(), {bins, scalar(children[4], Elem::Index)});
    }
    return array_op(op, operands);
}

}  // namespace pleat
